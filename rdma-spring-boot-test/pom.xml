<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.rdmaspring</groupId>
    <artifactId>rdma-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>rdma-spring-boot-test</artifactId>
  <name>RDMA test support</name>
  <description>Runs applications on a simulated RDMA fabric, with stub peers and faults</description>

  <properties>
    <module.name>dev.rdmaspring.test</module.name>
    <unpublished>false</unpublished>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.rdmaspring</groupId>
      <artifactId>rdma-spring-boot-autoconfigure</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.rdmaspring</groupId>
      <artifactId>rdma-simulator</artifactId>
    </dependency>

    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-jackson</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.rdmaspring</groupId>
      <artifactId>test-certificates</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
