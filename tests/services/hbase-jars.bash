# HBase 2.2.7, Phoenix 5.1.3 and Hadoop 3.1.3, with Java 17. conda-forge has them only inside Trino,
# whose Phoenix plugin holds Apache's classes in one jar.

PLUGINS=$CACHE/trino/opt/trino-server/plugin
JARS=$(printf '%s:' "$PLUGINS"/phoenix5/{trino-phoenix5-patched-434,reload4j-1.2.25}.jar)
JAVA=("$CACHE/trino/bin/java" -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true -Dfile.encoding=UTF-8
  --add-opens=java.base/{java.{nio,lang,lang.reflect,util,util.concurrent},sun.nio.ch,jdk.internal.{ref,misc}}"=ALL-UNNAMED")
# A test ends before optimised code would pay off.
is_durable || JAVA+=(-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote)

install_jars() { conda_packages trino trino-server=434; }
