# two demes
3 2 unfolded "west" "far east"
0 12 -1 5.5 2e1 nan
1 0 1 0 0 1
