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

  <properties>
    <openblas.version>0.3.34-1.5.14</openblas.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>memory</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>de.siegmar</groupId>
      <artifactId>fastcsv</artifactId>
      <version>4.4.0</version>
    </dependency>
    <dependency>
      <!-- The header of a safetensors file is JSON. -->
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>openblas-x86</id>
      <activation>
        <os>
          <name>linux</name>
          <arch>amd64</arch>
        </os>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.bytedeco</groupId>
          <artifactId>openblas</artifactId>
          <version>${openblas.version}</version>
          <classifier>linux-x86_64</classifier>
          <scope>runtime</scope>
          <exclusions>
            <exclusion>
              <groupId>*</groupId>
              <artifactId>*</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>openblas-arm</id>
      <activation>
        <os>
          <name>linux</name>
          <arch>aarch64</arch>
        </os>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.bytedeco</groupId>
          <artifactId>openblas</artifactId>
          <version>${openblas.version}</version>
          <classifier>linux-arm64</classifier>
          <scope>runtime</scope>
          <exclusions>
            <exclusion>
              <groupId>*</groupId>
              <artifactId>*</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
  </profiles>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
      </plugin>
    </plugins>
    <resources>
      <resource>
        <!-- The prompt shows these classes' Javadoc. -->
        <directory>src/main/java/dev/tensorrepl/tensor</directory>
        <targetPath>META-INF/documented</targetPath>
        <includes>
          <include>Tensor.java</include>
          <include>Tensors.java</include>
          <include>TensorFiles.java</include>
          <include>DeviceMemory.java</include>
          <include>Device.java</include>
          <include>Optimizer.java</include>
          <include>SGD.java</include>
          <include>Adam.java</include>
          <include>DType.java</include>
        </includes>
      </resource>
    </resources>
  </build>
</project>
