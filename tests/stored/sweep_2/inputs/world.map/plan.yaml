free_thresh: 0.196
image: plan.pgm
mode: trinary
negate: 0
occupied_thresh: 0.65
origin:
- 0.0
- 0.0
- 0.0
resolution: 1.0
