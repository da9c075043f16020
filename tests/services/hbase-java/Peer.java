import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.BufferedMutatorParams;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * The benchmark's work, done by HBase's own client with the write-ahead log on.
 * Arguments: `load` or `export`, ZooKeeper's port, a table, and a file of lines `key,count,price,note`.
 */
public class Peer {
  static final byte[] FAMILY = Bytes.toBytes("f");
  static final byte[] COUNT = Bytes.toBytes("count");
  static final byte[] PRICE = Bytes.toBytes("price");
  static final byte[] NOTE = Bytes.toBytes("note");

  public static void main(String[] args) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection(Cluster.client(args[1]))) {
      if (args[0].equals("load")) {
        load(connection, TableName.valueOf(args[2]), Path.of(args[3]));
      } else {
        export(connection, TableName.valueOf(args[2]), Path.of(args[3]));
      }
    }
  }

  static void load(Connection connection, TableName table, Path file) throws Exception {
    // The size of DataX's buffer.
    BufferedMutatorParams params = new BufferedMutatorParams(table).writeBufferSize(8 << 20);
    try (BufferedReader lines = Files.newBufferedReader(file); BufferedMutator puts = connection.getBufferedMutator(params)) {
      for (String line; (line = lines.readLine()) != null; ) {
        String[] fields = line.split(",");
        puts.mutate(new Put(Bytes.toBytes(fields[0]))
            .addColumn(FAMILY, COUNT, Bytes.toBytes(Long.parseLong(fields[1])))
            .addColumn(FAMILY, PRICE, Bytes.toBytes(Double.parseDouble(fields[2])))
            .addColumn(FAMILY, NOTE, Bytes.toBytes(fields[3])));
      }
    }
  }

  static void export(Connection connection, TableName table, Path file) throws Exception {
    Scan scan = new Scan().addColumn(FAMILY, COUNT).addColumn(FAMILY, PRICE).addColumn(FAMILY, NOTE).setCacheBlocks(false);
    try (BufferedWriter lines = Files.newBufferedWriter(file); ResultScanner rows = connection.getTable(table).getScanner(scan)) {
      for (Result row : rows) {
        lines.write(Bytes.toString(row.getRow()) + "," + Bytes.toLong(row.getValue(FAMILY, COUNT)) + ","
            + Bytes.toDouble(row.getValue(FAMILY, PRICE)) + "," + Bytes.toString(row.getValue(FAMILY, NOTE)) + "\n");
      }
    }
  }
}
