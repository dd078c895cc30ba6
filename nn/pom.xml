<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tensorrepl</groupId>
    <artifactId>tensor-repl-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>nn</artifactId>
  <description>Layers of neural networks, and their functions.</description>

  <dependencies>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>common</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>memory</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>tensor</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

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
        <directory>src/main/java/dev/tensorrepl/nn</directory>
        <targetPath>META-INF/documented</targetPath>
        <includes>
          <include>*.java</include>
        </includes>
      </resource>
    </resources>
  </build>
</project>
