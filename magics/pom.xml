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
      <artifactId>report</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>session</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>nn</artifactId>
      <version>${project.version}</version>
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
