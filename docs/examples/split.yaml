description: An ancestral population splits into two, which go on exchanging migrants.
time_units: generations
demes:
  - name: ancestral
    epochs: [{start_size: N, end_time: T}]
  - name: west
    ancestors: [ancestral]
    epochs: [{start_size: N_west}]
  - name: east
    ancestors: [ancestral]
    epochs: [{start_size: N_east}]
migrations:
  - {demes: [west, east], rate: m}
