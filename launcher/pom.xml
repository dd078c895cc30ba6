<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tensorrepl</groupId>
    <artifactId>tensor-repl-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>launcher</artifactId>
  <description>The command line, which wires the other modules together.</description>

  <dependencies>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>magics</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>repl</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>kernel</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tensorrepl</groupId>
      <artifactId>cuda</artifactId>
      <version>${project.version}</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>net.razorvine</groupId>
      <artifactId>pickle</artifactId>
      <version>1.5</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>2.0.17</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>tensor-repl</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>prepare-package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <outputDirectory>${project.build.directory}/lib</outputDirectory>
              <includeScope>runtime</includeScope>
              <overWriteIfNewer>true</overWriteIfNewer>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <mainClass>dev.tensorrepl.launcher.Main</mainClass>
              <addClasspath>true</addClasspath>
              <classpathPrefix>lib/</classpathPrefix>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
            <manifestEntries>
              <Launcher-Agent-Class>dev.tensorrepl.session.Agent</Launcher-Agent-Class>
              <Premain-Class>dev.tensorrepl.session.Agent</Premain-Class>
              <Can-Redefine-Classes>true</Can-Redefine-Classes>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <!-- These tests start the packaged jar, or load it as an agent. -->
        <artifactId>maven-surefire-plugin</artifactId>
        <executions>
          <execution>
            <id>default-test</id>
            <phase>integration-test</phase>
            <configuration>
              <!-- Optimizing the JDK's own methods takes a sixth of the time, and tests nothing of ours. -->
              <argLine>${argLine} "-javaagent:${project.build.directory}/tensor-repl.jar"
                -XX:CompileCommand=MaxNodeLimit,java.*::*,1 -XX:CompileCommand=MaxNodeLimit,jdk.*::*,1
                -XX:CompileCommand=MaxNodeLimit,sun.*::*,1 -XX:CompileCommand=MaxNodeLimit,shark.*::*,1</argLine>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
