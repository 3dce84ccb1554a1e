description: An archaic deme that leaves a share f of the modern one's ancestry, and then dies out.
time_units: years
generation_time: 25
demes:
  - name: modern
    epochs:
      - {start_size: N, end_time: 4000}
      - {start_size: N, end_size: 10 * N}
  - name: archaic
    ancestors: [modern]
    start_time: 50000
    epochs:
      - {start_size: N / 4, end_time: 4000}
pulses:
  - {sources: [archaic], dest: modern, time: 4500, proportions: [f]}
