time_units: years
generation_time: 2.5
defaults: {epoch: {start_size: 100}, migration: {rate: 1e-3}, pulse: {proportions: [0.1]}, deme: {description: x}}
demes:
- {name: a, start_time: .inf, epochs: [{end_time: 90}, {end_size: 0x20, size_function: linear}]}
- {name: b, ancestors: [a], start_time: 80, defaults: {epoch: {selfing_rate: 0.5, cloning_rate: 0}}}
- {name: ç, ancestors: [a, b], proportions: [0.25, 0.75], start_time: 40}
migrations:
- {demes: [a, b], end_time: 30}
- {source: a, dest: b, start_time: 30}
pulses:
- {sources: [a], dest: b, time: 10}
- {sources: [a, b], dest: ç, time: 20, proportions: [0.5, 0.5]}
