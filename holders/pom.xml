<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tensorrepl</groupId>
    <artifactId>tensor-repl-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>holders</artifactId>
  <description>Paths from roots to targets on the Java heap.</description>

  <dependencies>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>common</artifactId>
      <version>${project.version}</version>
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
  </dependencies>
</project>
