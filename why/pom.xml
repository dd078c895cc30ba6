<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tensorrepl</groupId>
    <artifactId>tensor-repl-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>why</artifactId>
  <description>Says who holds a Java program's memory, on the heap and off it.</description>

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
      <artifactId>display</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>holders</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>report</artifactId>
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
  </build>
</project>
