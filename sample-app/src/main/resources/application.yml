# With no profile, both halves run in one process and talk over loopback. On two hosts:
#   java -jar sample-app.jar --spring.profiles.active=pricing
#   java -jar sample-app.jar --spring.profiles.active=front --pricing.host=192.0.2.2
spring:
  application:
    name: rdma-sample
pricing:
  host: 127.0.0.1
  port: 7471
management:
  endpoints:
    web:
      exposure:
        include: health, metrics, prometheus, rdma
  endpoint:
    health:
      show-details: always
      probes.enabled: true
      group.readiness.include: readinessState, rdma

---
spring.config.activate.on-profile: "!front"
rdma:
  endpoints:
    pricing:
      listen: 127.0.0.1:${pricing.port}
      topics:
        ticks:
          pattern: ticks.*
          when-slow: latest
          retain: true

---
spring.config.activate.on-profile: "!pricing"
rdma:
  endpoints:
    quotes:
      connect: ${pricing.host}:${pricing.port}
      request-timeout: 5s

---
spring.config.activate.on-profile: pricing
server:
  port: 8081
rdma:
  endpoints:
    pricing:
      listen: 0.0.0.0:${pricing.port}
