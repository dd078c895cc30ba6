<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tensorrepl</groupId>
    <artifactId>tensor-repl-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>tensor</artifactId>
  <description>Tensors that need no close().</description>

  <dependencies>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>memory</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <!-- The prompt shows these classes' Javadoc. -->
        <directory>src/main/java/dev/tensorrepl/tensor</directory>
        <targetPath>META-INF/documented</targetPath>
        <includes>
          <include>Tensor.java</include>
          <include>Tensors.java</include>
          <include>DeviceMemory.java</include>
          <include>Device.java</include>
          <include>DType.java</include>
        </includes>
      </resource>
    </resources>
  </build>
</project>
