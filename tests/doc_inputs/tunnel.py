def loss_db(distance_m):
    return 40 + 0.5 * distance_m
