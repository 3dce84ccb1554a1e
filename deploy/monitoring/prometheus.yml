# The least that Prometheus needs. Copy the two entries into your own prometheus.yml.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gpusimd
    scrape_interval: 15s
    # With TLS, add `scheme: https`.
    static_configs:
      - targets: ['127.0.0.1:8750']
