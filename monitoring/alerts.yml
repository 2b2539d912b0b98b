groups:
  - name: rdma
    rules:
      - alert: RdmaEndpointDown
        expr: rdma_endpoint_up{required="true"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Endpoint {{ $labels.endpoint }} is down'
          description: It has no peer, cannot listen, or its loop is stuck. /actuator/rdma has the failure and its remedy.

      # Remove this one where TCP is intended.
      - alert: RdmaOnSockets
        expr: rdma_connections{provider="socket"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Endpoint {{ $labels.endpoint }} runs on TCP'
          description: The host has no RDMA device, or RDMA does not reach a peer. See providerReason in /actuator/rdma.

      # The meter is NaN without a certificate, which never fires.
      - alert: RdmaCertificateExpiring
        expr: rdma_certificate_expiry_seconds < 7 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The certificate of {{ $labels.endpoint }} has under a week left'
          description: Renew it. If that was done, see reloadFailure in /actuator/rdma, and check that its bundle has reload-on-update.

      # A spare port that was never up is no fault.
      - alert: RdmaPortDown
        expr: rdma_port_up == 0 and max_over_time(rdma_port_up[1d]) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'Port {{ $labels.port }} of {{ $labels.device }} went down'
          description: Check the cable, the switch and, on InfiniBand, the subnet manager.

      - alert: RdmaReconnecting
        expr: increase(rdma_reconnects_total[10m]) > 5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'Endpoint {{ $labels.endpoint }} keeps reconnecting'
          description: See recentFailures in /actuator/rdma for what breaks its connections.

      # A listener's refusals are the application's business, so failed_remotely is left out.
      - alert: RdmaSendsFailing
        expr: sum without (outcome) (rate(rdma_send_failures_total{outcome!="failed_remotely"}[5m])) > 0.01 * sum without (direction) (rate(rdma_messages_total{direction="sent"}[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Over 1% of the sends on {{ $labels.endpoint }} fail'
          description: They were not sent, or their outcome is unknown. The log gives the reason.

      - alert: RdmaMessagesLost
        expr: rate(rdma_messages_lost_messages_total[5m]) > 0.01 * sum without (direction) (rate(rdma_messages_total{direction="received"}[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Endpoint {{ $labels.endpoint }} loses over 1% of its messages'
          description: Speed up its listeners, raise buffer-count, or look for drops in the fabric.

      - alert: RdmaQueueFilling
        expr: rdma_queued_bytes / rdma_queued_limit_bytes > 0.4
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'Messages pile up on {{ $labels.endpoint }}'
          description: One route or peer may hold about half of max-pending, and then its senders wait. Look for a slow or paused listener.

      - alert: RdmaListenerPaused
        expr: rdma_listener_paused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Listener {{ $labels.listener }} is still paused'
          description: Its messages wait until their deadlines pass. Resume it.

      - alert: RdmaCompletionErrors
        expr: increase(rdma_cq_completions_total{status="error"}[10m]) > 5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'Work requests keep failing on {{ $labels.device }}'
          description: See recentFailures in /actuator/rdma, and the counters of its port.

      - alert: RdmaPortErrors
        expr: rate(rdma_port_events_total{counter=~"symbol_error|port_rcv_errors|port_xmit_discards|out_of_buffer|packet_seq_err|local_ack_timeout_err|retry_exceeded_err"}[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.counter }} is rising on {{ $labels.device }}'
          description: The port drops or damages packets, for any process. Check the cable and the flow control of the switch.
