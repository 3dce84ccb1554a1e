2 2 2 
nan 1 2 3 4 5 6 nan
