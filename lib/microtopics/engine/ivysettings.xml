<!-- Jars come from Maven Central alone: Spark's default also asks a second repository that has none of them. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers>
    <ibiblio name="central" m2compatible="true" usepoms="true"/>
  </resolvers>
</ivysettings>
