<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.rdmaspring</groupId>
    <artifactId>rdma-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>rdma-simulator</artifactId>
  <name>RDMA simulator</name>
  <description>The simulated provider, for tests</description>

  <properties>
    <module.name>dev.rdmaspring.simulator</module.name>
    <unpublished>false</unpublished>
    <maven.javadoc.skip>true</maven.javadoc.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.rdmaspring</groupId>
      <artifactId>rdma-transport</artifactId>
    </dependency>

  </dependencies>

  <build>
    <plugins>
      <!-- It has no public package, but public repositories want a Javadoc jar beside every jar. -->
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <executions>
          <execution>
            <id>empty-javadoc</id>
            <goals>
              <goal>jar</goal>
            </goals>
            <configuration>
              <classifier>javadoc</classifier>
              <includes>
                <include>META-INF/LICENSE</include>
              </includes>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
