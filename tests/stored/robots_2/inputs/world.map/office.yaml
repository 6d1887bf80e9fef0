free_thresh: 0.196
image: office.png
mode: trinary
negate: 0
occupied_thresh: 0.65
origin:
- 0.0
- 0.0
- 0.0
resolution: 0.1
