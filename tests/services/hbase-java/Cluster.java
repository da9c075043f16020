import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.master.HMaster;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.phoenix.shaded.org.apache.zookeeper.CreateMode;
import org.apache.phoenix.shaded.org.apache.zookeeper.ZooDefs;
import org.apache.phoenix.shaded.org.apache.zookeeper.ZooKeeper;
import org.apache.phoenix.shaded.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.phoenix.shaded.org.apache.zookeeper.server.ZooKeeperServer;

/** Starts everything on loopback. Arguments: a folder, ZooKeeper's port, and the judge's. */
public class Cluster {
  public static void main(String[] args) {
    try {
      start(args[0], args[1], args[2]);
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  static void start(String folder, String zooKeeperPort, String judgePort) throws Exception {
    System.setProperty("zookeeper.forceSync", "no");
    System.setProperty("sun.net.httpserver.nodelay", "true");
    File state = new File(folder, "zookeeper");
    ZooKeeperServer zooKeeper = new ZooKeeperServer(state, state, 500);
    zooKeeper.setMaxSessionTimeout(600_000);
    ServerCnxnFactory.createFactory(loopback(zooKeeperPort), 1000).startup(zooKeeper);
    // The node by which HBase 0.94 can be told from later versions.
    ZooKeeper client = new ZooKeeper("127.0.0.1:" + zooKeeperPort, 60_000, event -> {});
    for (String node : List.of("/hbase094", "/hbase094/root-region-server")) {
      client.create(node, new byte[0], ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
    }

    DefaultMetricsSystem.setMiniClusterMode(true);
    Configuration conf = configuration(folder, zooKeeperPort);
    HMaster master = new HMaster(new Configuration(conf));
    master.start();
    List<HRegionServer> servers = new ArrayList<>();
    for (int count = 0; count < 2; count++) {
      servers.add(new HRegionServer(new Configuration(conf)));
      servers.get(count).start();
    }
    while (!master.isInitialized()) {
      if (!master.isAlive()) {
        throw new IllegalStateException("the master has ended");
      }
      Thread.sleep(50);
    }

    HttpServer http = HttpServer.create(loopback(judgePort), 0);
    Judge judge = new Judge(ConnectionFactory.createConnection(conf), servers);
    judge.admin.balancerSwitch(false, true);
    http.createContext("/hbase", judge);
    // Phoenix creates its own tables when a test first uses it.
    String phoenix = "jdbc:phoenix:127.0.0.1:" + zooKeeperPort;
    Class.forName("org.apache.phoenix.jdbc.PhoenixDriver");
    http.createContext("/phoenix", new PhoenixJudge(phoenix));
    http.createContext("/avatica", new QueryServer(phoenix));
    String queryServer = "http://127.0.0.1:" + judgePort + "/avatica";
    http.createContext("/thin", new PhoenixJudge("jdbc:avatica:remote:serialization=PROTOBUF;url=" + queryServer));
    http.setExecutor(Executors.newCachedThreadPool());
    http.start();
    new File(folder, "ready").createNewFile();
  }

  static InetSocketAddress loopback(String port) {
    return new InetSocketAddress("127.0.0.1", Integer.parseInt(port));
  }

  static Configuration client(String zooKeeperPort) {
    Configuration conf = HBaseConfiguration.create();
    conf.set("hbase.zookeeper.quorum", "127.0.0.1");
    conf.set("hbase.zookeeper.property.clientPort", zooKeeperPort);
    return conf;
  }

  static Configuration configuration(String folder, String zooKeeperPort) {
    Configuration conf = client(zooKeeperPort);
    for (String role : List.of("master", "regionserver")) {
      conf.set("hbase." + role + ".ipc.address", "127.0.0.1");
      conf.set("hbase." + role + ".hostname", "localhost");
      conf.set("hbase." + role + ".port", "0");
      conf.set("hbase." + role + ".info.port", "-1");
    }
    String[] settings = {
      "hbase.cluster.distributed=true",
      "hbase.rootdir=file://" + folder + "/data",
      "hbase.tmp.dir=" + folder,
      "hbase.unsafe.stream.capability.enforce=false",
      "hbase.wal.provider=filesystem",
      "hbase.regionserver.wal.codec=org.apache.hadoop.hbase.regionserver.wal.IndexedWALEditCodec",
      "hbase.master.wait.on.regionservers.mintostart=2",
      "hbase.master.wait.on.regionservers.interval=100",
      "hbase.master.wait.on.regionservers.timeout=100",
      "hbase.procedure.remote.dispatcher.delay.msec=5",
      "hbase.client.pause=20",
      "hbase.client.retries.number=30",
      // The two region servers share one heap, and tests make many small regions.
      "hbase.regionserver.global.memstore.size=0.25",
      "hfile.block.cache.size=0.05",
      "hbase.hregion.memstore.mslab.enabled=false",
      "zookeeper.session.timeout=600000",
    };
    for (String setting : settings) {
      conf.set(setting.split("=")[0], setting.split("=")[1]);
    }
    return conf;
  }
}
