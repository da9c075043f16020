import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * A NameNode and a DataNode that require Kerberos and encryption, and a judge that reads through
 * Hadoop's own client. It runs on Hadoop 2 and 3. Arguments: the service's folder, and its own in that.
 */
public class Hdfs {
  static final String PRINCIPAL = "hadoop/localhost@DAGFERRY.TEST";

  interface Question {
    String answer(String body) throws Exception;
  }

  final String folder;
  final String own;
  final Configuration conf = new Configuration();
  final Map<String, Integer> ports = new TreeMap<>();
  final HttpServer judge = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);

  Hdfs(String[] args) throws Exception {
    folder = args[0];
    own = folder + "/" + args[1];
    // A server that fails to start must not live on in the threads of the others.
    Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
  }

  public static void main(String[] args) throws Exception {
    Hdfs hdfs = new Hdfs(args);
    hdfs.start();
    hdfs.announce();
  }

  static void set(Configuration conf, String... settings) {
    for (String setting : settings) {
      conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
    }
  }

  void start() throws Exception {
    String keytab = folder + "/server.keytab";
    set(conf, "fs.defaultFS=hdfs://localhost:0", "hadoop.tmp.dir=" + own, "dfs.replication=1", "dfs.heartbeat.interval=1",
        "dfs.namenode.http-address=localhost:0", "dfs.datanode.hostname=localhost", "dfs.datanode.address=127.0.0.1:0",
        "dfs.datanode.http.address=127.0.0.1:0", "dfs.datanode.ipc.address=127.0.0.1:0",
        "hadoop.security.authentication=kerberos", "hadoop.rpc.protection=privacy", "dfs.data.transfer.protection=privacy",
        "dfs.block.access.token.enable=true", "ignore.secure.ports.for.testing=true",
        "dfs.namenode.keytab.file=" + keytab, "dfs.namenode.kerberos.principal=" + PRINCIPAL,
        "dfs.datanode.keytab.file=" + keytab, "dfs.datanode.kerberos.principal=" + PRINCIPAL,
        "dfs.web.authentication.kerberos.keytab=" + keytab,
        "dfs.web.authentication.kerberos.principal=HTTP/localhost@DAGFERRY.TEST",
        "yarn.resourcemanager.principal=" + PRINCIPAL);
    DefaultMetricsSystem.setMiniClusterMode(true);
    UserGroupInformation.setConfiguration(conf);
    NameNode.format(conf);
    NameNode nameNode = new NameNode(conf);
    ports.put("rpc", nameNode.getNameNodeAddress().getPort());
    ports.put("http", nameNode.getHttpAddress().getPort());
    conf.set("fs.defaultFS", "hdfs://localhost:" + ports.get("rpc"));
    DataNode dataNode = DataNode.createDataNode(null, new Configuration(conf));
    while (!dataNode.isDatanodeFullyStarted() || nameNode.getNamesystem().getNumLiveDataNodes() == 0) {
      Thread.sleep(50);
    }

    FileSystem files = FileSystem.newInstance(conf);
    files.setPermission(new Path("/"), new FsPermission((short) 0777));
    offer("/read", path -> read(files, new Path(path)));
    offer("/write", request -> {
      try (OutputStream file = files.create(new Path(request.split("\n", 2)[0]))) {
        file.write(request.split("\n", 2)[1].getBytes(StandardCharsets.UTF_8));
      }
      return "";
    });
  }

  /** The owner and the text of each file in a folder. */
  static String read(FileSystem files, Path folder) throws Exception {
    StringBuilder all = new StringBuilder();
    for (FileStatus file : files.listStatus(folder)) {
      all.append(file.getOwner()).append(": ").append(text(files.open(file.getPath())));
    }
    return all.toString();
  }

  static String text(InputStream input) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    IOUtils.copyBytes(input, bytes, 8192, true);
    return bytes.toString("UTF-8");
  }

  void offer(String path, Question question) {
    judge.createContext(path, exchange -> {
      int status = 200;
      String answer;
      try {
        answer = question.answer(text(exchange.getRequestBody()));
      } catch (Exception failure) {
        status = 500;
        answer = failure.toString();
      }
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().write(answer.getBytes(StandardCharsets.UTF_8));
      exchange.close();
    });
  }

  /** Writes the file `ports`, with a line `name port` for each. */
  void announce() throws Exception {
    judge.setExecutor(Executors.newCachedThreadPool());
    judge.start();
    ports.put("judge", judge.getAddress().getPort());
    StringBuilder lines = new StringBuilder();
    ports.forEach((name, port) -> lines.append(name + " " + port + "\n"));
    Files.write(Paths.get(own, "ports.new"), lines.toString().getBytes(StandardCharsets.UTF_8));
    new File(own, "ports.new").renameTo(new File(own, "ports"));
  }
}
