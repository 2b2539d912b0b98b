# Each test has one series that must raise the alert, and others that must not.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'rdma_endpoint_up{endpoint="a",required="true"}', values: 1 0x20}
      - {series: 'rdma_endpoint_up{endpoint="optional",required="false"}', values: 0x20}
      - {series: 'rdma_endpoint_up{endpoint="blip",required="true"}', values: 1x14 0}
    alert_rule_test:
      - alertname: RdmaEndpointDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, endpoint: 'a', required: 'true'}
            exp_annotations:
              summary: Endpoint a is down
              description: It has no peer, cannot listen, or its loop is stuck. /actuator/rdma has the failure and its remedy.

  - interval: 1m
    input_series:
      - {series: 'rdma_connections{endpoint="a",provider="socket"}', values: 1x20}
      - {series: 'rdma_connections{endpoint="b",provider="socket"}', values: 0x20}
      - {series: 'rdma_connections{endpoint="b",provider="verbs"}', values: 3x20}
    alert_rule_test:
      - alertname: RdmaOnSockets
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, endpoint: 'a', provider: 'socket'}
            exp_annotations:
              summary: Endpoint a runs on TCP
              description: The host has no RDMA device, or RDMA does not reach a peer. See providerReason in /actuator/rdma.

  - interval: 1m
    input_series:
      - {series: 'rdma_port_up{device="d",port="1"}', values: 1 0x20}
      - {series: 'rdma_port_up{device="spare",port="1"}', values: 0x20}
    alert_rule_test:
      - alertname: RdmaPortDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, device: 'd', port: '1'}
            exp_annotations:
              summary: Port 1 of d went down
              description: Check the cable, the switch and, on InfiniBand, the subnet manager.

  - interval: 1m
    input_series:
      - {series: 'rdma_reconnects_total{endpoint="a"}', values: 0+1x20}
      - {series: 'rdma_reconnects_total{endpoint="once"}', values: 0x9 1x10}
    alert_rule_test:
      - alertname: RdmaReconnecting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, endpoint: 'a'}
            exp_annotations:
              summary: Endpoint a keeps reconnecting
              description: See recentFailures in /actuator/rdma for what breaks its connections.

  - interval: 1m
    input_series:
      - {series: 'rdma_send_failures_total{endpoint="a",outcome="not_sent"}', values: 0+5x20}
      - {series: 'rdma_messages_total{endpoint="a",direction="sent"}', values: 0x20}
      - {series: 'rdma_send_failures_total{endpoint="rare",outcome="unknown"}', values: 0+1x20}
      - {series: 'rdma_send_failures_total{endpoint="rare",outcome="failed_remotely"}', values: 0+500x20}
      - {series: 'rdma_messages_total{endpoint="rare",direction="sent"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: RdmaSendsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, endpoint: 'a'}
            exp_annotations:
              summary: Over 1% of the sends on a fail
              description: They were not sent, or their outcome is unknown. The log gives the reason.

  - interval: 1m
    input_series:
      - {series: 'rdma_messages_lost_messages_total{endpoint="a"}', values: 0+50x20}
      - {series: 'rdma_messages_total{endpoint="a",direction="received"}', values: 0+1000x20}
      - {series: 'rdma_messages_lost_messages_total{endpoint="rare"}', values: 0+1x20}
      - {series: 'rdma_messages_total{endpoint="rare",direction="received"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: RdmaMessagesLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, endpoint: 'a'}
            exp_annotations:
              summary: Endpoint a loses over 1% of its messages
              description: Speed up its listeners, raise buffer-count, or look for drops in the fabric.

  - interval: 1m
    input_series:
      - {series: 'rdma_queued_bytes{endpoint="a"}', values: 49x20}
      - {series: 'rdma_queued_limit_bytes{endpoint="a"}', values: 100x20}
      - {series: 'rdma_queued_bytes{endpoint="b"}', values: 10x20}
      - {series: 'rdma_queued_limit_bytes{endpoint="b"}', values: 100x20}
    alert_rule_test:
      - alertname: RdmaQueueFilling
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, endpoint: 'a'}
            exp_annotations:
              summary: Messages pile up on a
              description: One route or peer may hold about half of max-pending, and then its senders wait. Look for a slow or paused listener.

  - interval: 1m
    input_series:
      - {series: 'rdma_listener_paused{listener="a"}', values: 1x20}
      - {series: 'rdma_listener_paused{listener="lately"}', values: 0x10 1x10}
    alert_rule_test:
      - alertname: RdmaListenerPaused
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, listener: 'a'}
            exp_annotations:
              summary: Listener a is still paused
              description: Its messages wait until their deadlines pass. Resume it.

  - interval: 1m
    input_series:
      - {series: 'rdma_cq_completions_total{device="d",status="error"}', values: 0+2x20}
      - {series: 'rdma_cq_completions_total{device="e",status="flushed"}', values: 0+500x20}
    alert_rule_test:
      - alertname: RdmaCompletionErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, device: 'd', status: 'error'}
            exp_annotations:
              summary: Work requests keep failing on d
              description: See recentFailures in /actuator/rdma, and the counters of its port.

  - interval: 1m
    input_series:
      - {series: 'rdma_port_events_total{device="d",counter="symbol_error"}', values: 0+60x20}
      - {series: 'rdma_port_events_total{device="d",counter="port_rcv_packets"}', values: 0+9000x20}
    alert_rule_test:
      - alertname: RdmaPortErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, device: 'd', counter: 'symbol_error'}
            exp_annotations:
              summary: symbol_error is rising on d
              description: The port drops or damages packets, for any process. Check the cable and the flow control of the switch.

  - interval: 1m
    input_series:
      - {series: 'rdma_certificate_expiry_seconds{endpoint="a"}', values: 86400-60x20}
      - {series: 'rdma_certificate_expiry_seconds{endpoint="renewed"}', values: 86400x10 7776000x10}
      - {series: 'rdma_certificate_expiry_seconds{endpoint="clear"}', values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
    alert_rule_test:
      - alertname: RdmaCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, endpoint: 'a'}
            exp_annotations:
              summary: The certificate of a has under a week left
              description: Renew it. If that was done, see reloadFailure in /actuator/rdma, and check that its bundle has reload-on-update.
