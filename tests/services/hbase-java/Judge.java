import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.ipc.NettyRpcServer;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.regionserver.HRegionServer;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hbase.thirdparty.io.netty.channel.Channel;
import org.apache.hbase.thirdparty.io.netty.channel.ServerChannel;
import org.apache.hbase.thirdparty.io.netty.channel.group.ChannelGroup;

/**
 * The tests' way to HBase's own client. A question is a JSON array: a verb, a table, and arguments.
 * A value is spelt with its type, as in `long:5` or `string:five`.
 */
class Judge extends JsonHandler {
  final Connection connection;
  final Admin admin;
  final List<HRegionServer> servers;

  Judge(Connection connection, List<HRegionServer> servers) throws IOException {
    this.connection = connection;
    this.admin = connection.getAdmin();
    this.servers = servers;
  }

  @Override
  Object answer(JsonNode question) throws Exception {
    String verb = question.get(0).asText();
    TableName table = TableName.valueOf(question.get(1).asText());
    JsonNode arguments = question.get(2);
    switch (verb) {
      case "create" -> create(table, arguments);
      case "put" -> put(table, arguments);
      case "cells" -> {
        return cells(table, arguments);
      }
      case "regions" -> {
        return admin.getRegions(table).size();
      }
      case "unlogged" -> {
        return servers.stream().flatMap(server -> server.getRegions(table).stream())
            .mapToLong(HRegion::getNumMutationsWithoutWAL).sum();
      }
      case "disable" -> admin.disableTable(table);
      case "truncate" -> {
        admin.disableTable(table);
        admin.truncateTable(table, true);
      }
      case "split" -> split(table, encode(arguments.asText()));
      case "move" -> move(table);
      case "cut" -> cutConnections();
      default -> throw new IllegalArgumentException(verb);
    }
    return null;
  }

  /** With the families `f` and `g`, and a region for each key and one more. */
  void create(TableName table, JsonNode keys) throws IOException {
    if (!table.getNamespaceAsString().equals("default")) {
      admin.createNamespace(NamespaceDescriptor.create(table.getNamespaceAsString()).build());
    }
    TableDescriptorBuilder builder = TableDescriptorBuilder.newBuilder(table);
    for (String family : List.of("f", "g")) {
      builder.setColumnFamily(ColumnFamilyDescriptorBuilder.newBuilder(family.getBytes()).setMaxVersions(1000).build());
    }
    byte[][] starts = new byte[keys.size()][];
    Arrays.setAll(starts, index -> encode(keys.get(index).asText()));
    admin.createTable(builder.build(), starts);
  }

  /** Each cell is a key, a column, a value, and maybe a timestamp. */
  void put(TableName table, JsonNode cells) throws IOException {
    List<Put> puts = new ArrayList<>();
    for (JsonNode cell : cells) {
      String[] column = cell.get(1).asText().split(":", 2);
      puts.add(new Put(encode(cell.get(0).asText()), cell.path(3).asLong(Long.MAX_VALUE))
          .addColumn(Bytes.toBytes(column[0]), Bytes.toBytes(column[1]), encode(cell.get(2).asText())));
    }
    connection.getTable(table).put(puts);
  }

  /** The newest version of each cell. `types` has those of `rowkey` and of columns that are not strings. */
  List<Object> cells(TableName table, JsonNode types) throws IOException {
    List<Object> cells = new ArrayList<>();
    try (ResultScanner rows = connection.getTable(table).getScanner(new Scan())) {
      for (Result row : rows) {
        for (Cell cell : row.rawCells()) {
          String column = Bytes.toString(CellUtil.cloneFamily(cell)) + ":" + Bytes.toString(CellUtil.cloneQualifier(cell));
          cells.add(List.of(decode(types.path("rowkey"), row.getRow()), column,
              decode(types.path(column), CellUtil.cloneValue(cell)), cell.getTimestamp()));
        }
      }
    }
    return cells;
  }

  void split(TableName table, byte[] key) throws Exception {
    byte[] region = connection.getRegionLocator(table).getRegionLocation(key, true).getRegion().getRegionName();
    admin.splitRegionAsync(region, key).get();
  }

  /** Gives each region to the other server. */
  void move(TableName table) throws Exception {
    for (HRegionLocation location : connection.getRegionLocator(table).getAllRegionLocations()) {
      HRegionServer other = servers.get(servers.get(0).getServerName().equals(location.getServerName()) ? 1 : 0);
      admin.move(location.getRegion().getEncodedNameAsBytes(), other.getServerName());
    }
  }

  /** Those of every client, so the other tests must cope too. */
  void cutConnections() throws Exception {
    Field channels = NettyRpcServer.class.getDeclaredField("allChannels");
    channels.setAccessible(true);
    for (HRegionServer server : servers) {
      for (Channel channel : (ChannelGroup) channels.get(server.getRpcServer())) {
        if (!(channel instanceof ServerChannel)) {
          channel.close().await();
        }
      }
    }
  }

  static byte[] encode(String typed) {
    String[] parts = typed.split(":", 2);
    return switch (parts[0]) {
      case "string" -> Bytes.toBytes(parts[1]);
      case "bytes" -> Bytes.toBytesBinary(parts[1]);
      case "boolean" -> Bytes.toBytes(Boolean.parseBoolean(parts[1]));
      case "short" -> Bytes.toBytes(Short.parseShort(parts[1]));
      case "int" -> Bytes.toBytes(Integer.parseInt(parts[1]));
      case "long" -> Bytes.toBytes(Long.parseLong(parts[1]));
      case "float" -> Bytes.toBytes(Float.parseFloat(parts[1]));
      case "double" -> Bytes.toBytes(Double.parseDouble(parts[1]));
      default -> throw new IllegalArgumentException(typed);
    };
  }

  static String decode(JsonNode type, byte[] value) {
    return value.length == 0 ? "" : "" + switch (type.asText("string")) {
      case "bytes" -> Bytes.toStringBinary(value);
      case "boolean" -> Bytes.toBoolean(value);
      case "short" -> Bytes.toShort(value);
      case "int" -> Bytes.toInt(value);
      case "long" -> Bytes.toLong(value);
      case "float" -> Bytes.toFloat(value);
      case "double" -> Bytes.toDouble(value);
      default -> Bytes.toString(value);
    };
  }
}
