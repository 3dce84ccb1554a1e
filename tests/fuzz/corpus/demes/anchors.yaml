%TAG !y! tag:yaml.org,2002:
---
time_units: !y!str generations
description: |
  text
doi: ["a\tb"]
metadata: {x: &x [~, true, 0o7, .nan], y: &y [*x, *x], z: [*y, *y], base: &base {start_size: !!float 9}}
demes:
  - name: &name a
    description: *name
    epochs:
      - <<: [*base, {end_time: 0}]
...
