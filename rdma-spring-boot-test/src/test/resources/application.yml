# As it would be in production.
spring.main.banner-mode: off
rdma:
  provider: verbs
  devices:
    fast: { name: mlx5_0, port: 1, gid-index: 3, roce-mode: v2 }
    slow: { name: mlx5_1 }
---
spring.config.activate.on-profile: default
rdma.endpoints:
  pricing:
    device: fast
    connect: [pricing-1.example:7471, 192.0.2.77:7471]
    fallback: true
    secret: not-for-production
  orders:
    device: slow
    listen: 0.0.0.0:7471
    allowed-peers: 192.0.2.0/24
  stock:
    connect: localhost:7500
  ticks:
    qp-type: ud
    local-address: 192.0.2.5
    connect: 239.1.1.1:7600
---
spring.config.activate.on-profile: warehouse
rdma.endpoints.stock.listen: 127.0.0.1:7500
---
spring.config.activate.on-profile: tls
spring.ssl.bundle.pem.internal:
  reload-on-update: true
  keystore: { certificate: /absent/tls.crt, private-key: /absent/tls.key }
  truststore.certificate: /absent/ca.crt
rdma.endpoints:
  shop:
    device: fast
    listen: 7471
    ssl.bundle: internal
    topics.trades.allowed-principals: CN=audit,O=Acme
  pricing:
    device: fast
    connect: pricing.example:7472
    ssl: { bundle: internal, server-name: pricing.internal }
  clear:
    device: fast
    listen: 7473
