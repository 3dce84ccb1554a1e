time_units: generations
demes:
- {name: old, epochs: [{start_size: N, end_time: T}]}
- {name: a, ancestors: [old], epochs: [{start_size: N / 2, end_size: "max(N, 9)^2"}]}
- {name: b, ancestors: [old], epochs: [{start_size: N}]}
migrations: [{demes: [a, b], rate: m}]
pulses: [{sources: [a], dest: b, time: T / 2, proportions: [1 - m]}]
