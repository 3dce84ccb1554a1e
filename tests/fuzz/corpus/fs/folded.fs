5 folded "only"
0 9 4 0 0
1 0 0 1 1
