import java.io.File;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Properties;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hive.jdbc.HiveDriver;
import org.apache.hive.service.auth.HiveAuthFactory;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;
import org.apache.hive.service.cli.CLIService;
import org.apache.hive.service.cli.thrift.ThriftBinaryCLIService;
import org.apache.hive.service.cli.thrift.ThriftCLIService;
import org.apache.hive.service.cli.thrift.ThriftHttpCLIService;
import org.apache.hive.service.cli.thrift.ThriftHttpServlet;
import org.apache.hive.service.rpc.thrift.TCLIService;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;
import org.sparkproject.jetty.server.Server;
import org.sparkproject.jetty.server.ServerConnector;
import org.sparkproject.jetty.servlet.ServletContextHandler;
import org.sparkproject.jetty.servlet.ServletHolder;
import org.sparkproject.jetty.util.ssl.SslContextFactory;

/** Beside {@link Hdfs}: Hive's engine behind each transport and login, and a judge with Hive's own driver. */
public class Hive extends Hdfs {
  static final String KERBEROS = "hive.server2.authentication=KERBEROS";
  static final String PASSWORD = "hive.server2.authentication=CUSTOM";

  public static class OnePassword implements PasswdAuthenticationProvider {
    @Override
    public void Authenticate(String user, String password) throws javax.security.sasl.AuthenticationException {
      if (!password.equals("s3cret")) {
        throw new javax.security.sasl.AuthenticationException("wrong password");
      }
    }
  }

  Hive(String[] args) throws Exception {
    super(args);
  }

  public static void main(String[] args) throws Exception {
    Hive hive = new Hive(args);
    hive.start();
    hive.configure();
    hive.http("https", true, PASSWORD);
    hive.http("spnego", false, KERBEROS);
    hive.binary("tls", PASSWORD, "hive.server2.use.SSL=true", "hive.server2.keystore.path=" + args[0] + "/own.jks",
        "hive.server2.keystore.password=testbed");
    for (String protection : new String[] {"auth", "auth-int", "auth-conf"}) {
      hive.binary(protection, KERBEROS, "hive.server2.thrift.sasl.qop=" + protection);
    }
    hive.publishInZooKeeper();
    hive.offer("/sql", request -> sql(request.split("\n", 2)[0], request.split("\n", 2)[1]));
    // Hive creates its metastore on first use, which two sessions must not do at once.
    sql("jdbc:hive2://localhost:" + hive.ports.get("auth") + "/;principal=" + PRINCIPAL, "SHOW TABLES");
    hive.announce();
  }

  /** In a file, since Hive makes new configurations as it goes. */
  void configure() throws Exception {
    Configuration site = new Configuration(false);
    for (String key : new String[] {"fs.defaultFS", "hadoop.tmp.dir", "hadoop.security.authentication", "hadoop.rpc.protection",
        "dfs.data.transfer.protection", "dfs.replication", "dfs.namenode.kerberos.principal", "yarn.resourcemanager.principal"}) {
      site.set(key, conf.get(key));
    }
    set(site, "javax.jdo.option.ConnectionURL=jdbc:derby:memory:metastore;create=true", "fs.permissions.umask-mode=000",
        "datanucleus.schema.autoCreateAll=true", "hive.metastore.schema.verification=false", "hive.cbo.enable=false",
        "hive.server2.thrift.bind.host=localhost", "hive.server2.enable.doAs=false", "hive.conf.validation=false",
        "hive.server2.logging.operation.enabled=false", "hive.exec.submit.local.task.via.child=false",
        "hive.exec.local.scratchdir=" + own + "/scratch", "hive.query.lifetime.hooks=OneAtATime",
        "hive.server2.authentication.kerberos.principal=" + PRINCIPAL,
        "hive.server2.authentication.kerberos.keytab=" + folder + "/server.keytab",
        "hive.server2.custom.authentication.class=Hive$OnePassword", "hive.server2.thrift.min.worker.threads=1",
        "hive.security.authenticator.manager=org.apache.hadoop.hive.ql.security.SessionStateUserAuthenticator");
    for (String name : new String[] {"core-site.xml", "hive-site.xml"}) {
      try (OutputStream file = new FileOutputStream(new File(own, name))) {
        site.writeXml(file);
      }
    }
  }

  static CLIService engine(HiveConf conf) {
    CLIService engine = new CLIService(null);
    engine.init(conf);
    engine.start();
    return engine;
  }

  void binary(String name, String... settings) throws Exception {
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      ports.put(name, free.getLocalPort());
    }
    HiveConf conf = new HiveConf();
    set(conf, settings);
    conf.setInt("hive.server2.thrift.port", ports.get(name));
    ThriftCLIService service = new ThriftBinaryCLIService(engine(conf));
    service.init(conf);
    service.start();
    // The servers share a static field while they start.
    while (!isListening(ports.get(name))) {
      Thread.sleep(20);
    }
  }

  static boolean isListening(int port) {
    try (java.net.Socket socket = new java.net.Socket("127.0.0.1", port)) {
      return true;
    } catch (java.io.IOException refused) {
      return false;
    }
  }

  /** Hive's own servlet, on a Jetty of ours: Hive's would listen on every interface. */
  void http(String name, boolean usesTls, String login) throws Exception {
    HiveConf conf = new HiveConf();
    set(conf, login, "hive.server2.transport.mode=http");
    ThriftCLIService service = new ThriftHttpCLIService(engine(conf));
    service.init(conf);
    ThriftHttpServlet servlet = new ThriftHttpServlet(new TCLIService.Processor<>(service), new TBinaryProtocol.Factory(),
        login.split("=")[1], UserGroupInformation.getLoginUser(), null, new HiveAuthFactory(conf));
    SslContextFactory tls = new SslContextFactory.Server();
    tls.setKeyStorePath(folder + "/signed.p12");
    tls.setKeyStoreType("PKCS12");
    tls.setKeyStorePassword("testbed");
    Server jetty = new Server();
    ServerConnector connector = usesTls ? new ServerConnector(jetty, tls) : new ServerConnector(jetty);
    connector.setHost("127.0.0.1");
    jetty.addConnector(connector);
    ServletContextHandler context = new ServletContextHandler(jetty, "/", ServletContextHandler.SESSIONS);
    context.addServlet(new ServletHolder(servlet), "/cliservice/*");
    jetty.start();
    ports.put(name, connector.getLocalPort());
  }

  /** Spark's copy of the server does not register itself. Hive's driver shows that these nodes are right. */
  void publishInZooKeeper() throws Exception {
    ServerCnxnFactory server = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 100);
    server.startup(new ZooKeeperServer(new File(own, "zookeeper"), new File(own, "zookeeper"), 2000));
    ports.put("zookeeper", server.getLocalPort());
    String common = "hive.server2.thrift.bind.host=localhost;hive.server2.use.SSL=false;" + KERBEROS
        + ";hive.server2.authentication.kerberos.principal=hadoop/_HOST@DAGFERRY.TEST;hive.server2.transport.mode=";
    String binary = common + "binary;hive.server2.thrift.sasl.qop=auth-conf;hive.server2.thrift.port=";
    String[][] nodes = {
      {"/hiveserver2", ""},
      {"/hiveserver2/up", binary + ports.get("auth-conf")},
      {"/mixed", ""},
      {"/mixed/up", binary + ports.get("auth-conf")},
      // The NameNode's port stands in for a server that fails every login.
      {"/mixed/broken", common + "http;hive.server2.thrift.http.path=none;hive.server2.thrift.http.port=" + ports.get("http")},
      {"/web", ""},
      {"/web/up", common + "http;hive.server2.thrift.http.path=cliservice;hive.server2.thrift.http.port=" + ports.get("spnego")},
      {"/old", ""},
      {"/old/up", "localhost:" + ports.get("auth")},
    };
    ZooKeeper client = new ZooKeeper("127.0.0.1:" + server.getLocalPort(), 40_000, event -> {});
    for (String[] node : nodes) {
      client.create(node[0], node[1].getBytes("UTF-8"), ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
    }
    client.close();
  }

  /** Gives a line for each row, with tabs between its values. */
  static String sql(String url, String sql) throws Exception {
    StringJoiner lines = new StringJoiner("\n");
    try (Connection connection = new HiveDriver().connect(url, new Properties());
        Statement statement = connection.createStatement()) {
      for (ResultSet rows = statement.execute(sql) ? statement.getResultSet() : null; rows != null && rows.next(); ) {
        StringJoiner line = new StringJoiner("\t");
        for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
          line.add(String.valueOf(rows.getString(column)));
        }
        lines.add(line.toString());
      }
    }
    return lines.toString();
  }
}
