description: A split, and an island settled from both sides.
time_units: years
generation_time: 5
demes:
  - name: ancestral
    epochs: [{start_size: 2000, end_time: 2000}]
  - name: coast
    ancestors: [ancestral]
    epochs: [{start_size: 2000, end_size: 8000}]
  - name: highland
    ancestors: [ancestral]
    epochs: [{start_size: 500}]
  - name: island
    ancestors: [coast, highland]
    proportions: [0.8, 0.2]
    start_time: 500
    epochs: [{start_size: 200}]
migrations:
  - {source: coast, dest: highland, rate: 1e-3}
