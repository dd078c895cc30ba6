<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tensorrepl</groupId>
    <artifactId>tensor-repl-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>magics</artifactId>
  <description>The magics, and what is preloaded in a session.</description>

  <dependencies>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>session</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>tensor</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
    </dependency>
    <dependency>
      <!-- Reads a heap dump, for what the stacks of other threads hold. -->
      <groupId>com.squareup.leakcanary</groupId>
      <artifactId>shark-graph</artifactId>
      <version>2.14</version>
    </dependency>
    <dependency>
      <!-- Shark's signatures name Kotlin's types. -->
      <groupId>org.jetbrains.kotlin</groupId>
      <artifactId>kotlin-stdlib</artifactId>
      <version>1.9.25</version>
    </dependency>
    <dependency>
      <groupId>eu.maveniverse.maven.mima</groupId>
      <artifactId>context</artifactId>
      <version>2.4.0</version>
    </dependency>
    <dependency>
      <groupId>eu.maveniverse.maven.mima.runtime</groupId>
      <artifactId>standalone-static</artifactId>
      <version>2.4.0</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <!-- The prompt shows this class's Javadoc. -->
        <directory>src/main/java/dev/tensorrepl/magics</directory>
        <targetPath>META-INF/documented</targetPath>
        <includes>
          <include>Prelude.java</include>
        </includes>
      </resource>
      <resource>
        <directory>src/main/java/dev/tensorrepl/magics/plot</directory>
        <targetPath>META-INF/documented</targetPath>
        <includes>
          <include>Figure.java</include>
        </includes>
      </resource>
    </resources>
  </build>
</project>
