groups:
  - name: gpusimd
    rules:
      - alert: GpusimdDown
        expr: up{job="gpusimd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'gpusimd on {{ $labels.instance }} does not answer'
      - alert: GpusimdDeviceDown
        expr: gpusim_device_healthy == 0 unless on (instance) gpusim_paused == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.backend }} {{ $labels.index }} cannot run jobs; gpusimctl status says why'
      - alert: GpusimdGpusNotFound
        expr: gpusim_healthy == 0 unless on (instance) gpusim_device_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'CUDA fails on {{ $labels.instance }}, so jobs run on the CPU; gpusimctl status says why'
      - alert: GpusimdCheckpointsFail
        expr: increase(gpusim_checkpoint_failures_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Jobs on {{ $labels.instance }} cannot be saved, so a restart would lose their work; the log says why'
      - alert: GpusimdCannotStore
        expr: gpusim_storage_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'gpusimd on {{ $labels.instance }} refuses new jobs, since it cannot write to its disk'
      - alert: GpusimdDiskFilling
        expr: gpusim_disk_available_bytes / gpusim_disk_size_bytes < 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Only {{ $value | humanizePercentage }} of the disk is free'
      - alert: GpusimdWorkerRestarting
        expr: increase(gpusim_device_restarts_total[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: 'The worker of {{ $labels.backend }} {{ $labels.index }} keeps dying'
      - alert: GpusimdGpuHot
        expr: gpusim_device_temperature_celsius > 87
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'GPU {{ $labels.index }} is at {{ $value }} °C'
      - alert: GpusimdNothingStarts
        expr: >-
          gpusim_jobs{state="queued"} > 0 and on (instance) gpusim_jobs{state="running"} == 0
          and on (instance) increase(gpusim_job_wait_seconds_count[10m]) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: 'Jobs wait and none runs; the `waiting` of each says why'
