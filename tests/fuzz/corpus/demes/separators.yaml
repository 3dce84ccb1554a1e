time_units: generations
demes: [{name: a, epochs: [{start_size: 1_000.5}]}]
