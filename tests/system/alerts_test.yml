# For `promtool test rules`: a well daemon raises no alert, and sick ones raise each.
rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="gpusimd", instance="well"}', values: 1x90}
      - {series: 'gpusim_paused{instance="well"}', values: 0x90}
      - {series: 'gpusim_device_healthy{instance="well"}', values: 1x90}
      - {series: 'gpusim_healthy{instance="well"}', values: 1x90}
      - {series: 'gpusim_checkpoint_failures_total{instance="well"}', values: 3x90}
      - {series: 'gpusim_storage_writable{instance="well"}', values: 1x90}
      - {series: 'gpusim_disk_available_bytes{instance="well"}', values: 6x90}
      - {series: 'gpusim_device_restarts_total{instance="well"}', values: 9x90}
      - {series: 'gpusim_device_temperature_celsius{instance="well"}', values: 80x90}
      - {series: 'gpusim_jobs{instance="well", state="running"}', values: 0x90}
      - {series: 'gpusim_job_wait_seconds_count{instance="well"}', values: 0+1x90}
      - {series: 'gpusim_disk_size_bytes{instance="well"}', values: 100x90}
      - {series: 'gpusim_jobs{instance="well", state="queued"}', values: 3x90}

      - {series: 'up{job="gpusimd", instance="sick"}', values: 0x90}
      - {series: 'gpusim_paused{instance="sick"}', values: 0x90}
      - {series: 'gpusim_device_healthy{instance="sick"}', values: 0x90}
      - {series: 'gpusim_healthy{instance="sick"}', values: 0x90}
      - {series: 'gpusim_checkpoint_failures_total{instance="sick"}', values: 0+1x90}
      - {series: 'gpusim_storage_writable{instance="sick"}', values: 0x90}
      - {series: 'gpusim_disk_available_bytes{instance="sick"}', values: 4x90}
      - {series: 'gpusim_device_restarts_total{instance="sick"}', values: 0+1x90}
      - {series: 'gpusim_device_temperature_celsius{instance="sick"}', values: 90x90}
      - {series: 'gpusim_jobs{instance="sick", state="running"}', values: 0x90}
      - {series: 'gpusim_job_wait_seconds_count{instance="sick"}', values: 5x90}
      - {series: 'gpusim_disk_size_bytes{instance="sick"}', values: 100x90}
      - {series: 'gpusim_jobs{instance="sick", state="queued"}', values: 3x90}

      - {series: 'gpusim_healthy{instance="without GPUs"}', values: 0x90}
      - {series: 'gpusim_device_healthy{instance="without GPUs"}', values: 1x90}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{instance="sick"}', value: 8}, {labels: '{instance="without GPUs"}', value: 1}]
