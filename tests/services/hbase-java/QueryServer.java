import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Calendar;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.calcite.avatica.ColumnMetaData;
import org.apache.calcite.avatica.Meta;
import org.apache.calcite.avatica.NoSuchConnectionException;
import org.apache.calcite.avatica.NoSuchStatementException;
import org.apache.calcite.avatica.SqlType;
import org.apache.calcite.avatica.metrics.noop.NoopMetricsSystem;
import org.apache.calcite.avatica.proto.Requests;
import org.apache.calcite.avatica.remote.Handler;
import org.apache.calcite.avatica.remote.LocalService;
import org.apache.calcite.avatica.remote.ProtobufHandler;
import org.apache.calcite.avatica.remote.ProtobufMeta;
import org.apache.calcite.avatica.remote.ProtobufTranslationImpl;
import org.apache.calcite.avatica.remote.Service;
import org.apache.calcite.avatica.remote.TypedValue;

/**
 * Stands in for Phoenix Query Server. The protocol is Avatica's own code, and the SQL is Phoenix's.
 * Only the JDBC calls between them are ours, and they lose the same parts of a time as the real ones.
 */
class QueryServer implements HttpHandler {
  static final long DAY = 86_400_000;

  final String url;
  final Map<String, Connection> connections = new ConcurrentHashMap<>();
  final Map<Integer, Statement> statements = new ConcurrentHashMap<>();
  final Map<Integer, ResultSet> results = new ConcurrentHashMap<>();
  final AtomicInteger ids = new AtomicInteger();
  final ProtobufHandler handler;

  QueryServer(String url) {
    this.url = url;
    Object meta = Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {ProtobufMeta.class}, (self, method, args) -> {
      try {
        return call(method.getName(), args);
      } catch (SQLException failure) {
        throw new RuntimeException(failure);
      }
    });
    LocalService service = new LocalService((Meta) meta);
    Service.RpcMetadataResponse metadata = new Service.RpcMetadataResponse("localhost");
    service.setRpcMetadata(metadata);
    handler = new ProtobufHandler(service, new ProtobufTranslationImpl(), NoopMetricsSystem.getInstance());
    handler.setRpcMetadata(metadata);
  }

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    Handler.HandlerResponse<byte[]> answer = handler.apply(exchange.getRequestBody().readAllBytes());
    exchange.sendResponseHeaders(answer.getStatusCode(), answer.getResponse().length);
    exchange.getResponseBody().write(answer.getResponse());
    exchange.close();
  }

  Object call(String method, Object[] args) throws Exception {
    if (args[0] instanceof Meta.StatementHandle handle) {
      return call(method, handle, args);
    }
    String id = ((Meta.ConnectionHandle) args[0]).id;
    if (method.equals("openConnection")) {
      connections.put(id, DriverManager.getConnection(url));
      return null;
    }
    Connection connection = connections.get(id);
    if (connection == null) {
      throw new NoSuchConnectionException(id);
    }
    switch (method) {
      case "closeConnection" -> connections.remove(id).close();
      case "commit" -> connection.commit();
      case "rollback" -> connection.rollback();
      case "connectionSync" -> {
        return args[1];
      }
      case "createStatement" -> {
        return remember(id, connection.createStatement(), null);
      }
      case "prepare" -> {
        PreparedStatement statement = connection.prepareStatement((String) args[1]);
        // Phoenix compiles the statement for this, with nothing bound.
        statement.getParameterMetaData();
        return remember(id, statement, signature(statement.getMetaData()));
      }
      default -> throw new UnsupportedOperationException(method);
    }
    return null;
  }

  Meta.StatementHandle remember(String connection, Statement statement, Meta.Signature signature) {
    int id = ids.incrementAndGet();
    statements.put(id, statement);
    return new Meta.StatementHandle(connection, id, signature);
  }

  Object call(String method, Meta.StatementHandle handle, Object[] args) throws Exception {
    Statement statement = statements.get(handle.id);
    if (statement == null) {
      throw new NoSuchStatementException(handle);
    }
    switch (method) {
      case "prepareAndExecute":
        // A limit of 0 asks for no rows, and only a negative one for all.
        statement.setMaxRows((int) Math.max((long) args[2], 0));
        results.put(handle.id, statement.executeQuery((String) args[1]));
        Meta.Frame first = frame(handle, 0, Math.min((int) args[3], 100));
        Meta.Signature signature = signature(results.get(handle.id).getMetaData());
        return new Meta.ExecuteResult(List.of(Meta.MetaResultSet.create(handle.connectionId, handle.id, true, signature, first)));
      case "fetch":
        return frame(handle, (long) args[1], (int) args[2]);
      case "executeBatchProtobuf":
        for (Object row : (List<?>) args[1]) {
          int index = 0;
          for (var value : ((Requests.UpdateBatch) row).getParameterValuesList()) {
            ((PreparedStatement) statement).setObject(++index, TypedValue.protoToJdbc(value, Calendar.getInstance()));
          }
          ((PreparedStatement) statement).addBatch();
        }
        return new Meta.ExecuteBatchResult(Arrays.stream(statement.executeBatch()).asLongStream().toArray());
      case "closeStatement":
        statements.remove(handle.id).close();
        return null;
      default:
        throw new UnsupportedOperationException(method);
    }
  }

  Meta.Frame frame(Meta.StatementHandle handle, long offset, int most) throws SQLException {
    ResultSet rows = results.get(handle.id);
    ResultSetMetaData columns = rows.getMetaData();
    List<Object> frame = new ArrayList<>();
    while (frame.size() < (most < 0 ? 100 : most)) {
      if (!rows.next()) {
        return new Meta.Frame(offset, true, frame);
      }
      Object[] row = new Object[columns.getColumnCount()];
      for (int index = 0; index < row.length; index++) {
        row[index] = rows.getObject(index + 1) == null ? null : switch (columns.getColumnType(index + 1)) {
          case Types.FLOAT -> (Object) rows.getDouble(index + 1);
          case Types.DATE -> (Object) (int) (rows.getDate(index + 1).getTime() / DAY);
          case Types.TIME -> (Object) (int) (rows.getTime(index + 1).getTime() % DAY);
          case Types.TIMESTAMP -> (Object) rows.getTimestamp(index + 1).getTime();
          default -> rows.getObject(index + 1);
        };
      }
      frame.add(row);
    }
    return new Meta.Frame(offset, most == 0, frame);
  }

  static Meta.Signature signature(ResultSetMetaData columns) throws SQLException {
    List<ColumnMetaData> described = new ArrayList<>();
    for (int index = 1; columns != null && index <= columns.getColumnCount(); index++) {
      int type = columns.getColumnType(index);
      ColumnMetaData.Rep rep = type == Types.ARRAY ? ColumnMetaData.Rep.ARRAY : ColumnMetaData.Rep.of(SqlType.valueOf(type).internal);
      described.add(new ColumnMetaData(index - 1, false, true, true, false, columns.isNullable(index), true, 0,
          columns.getColumnLabel(index), columns.getColumnName(index), "", columns.getPrecision(index), columns.getScale(index),
          "", "", ColumnMetaData.scalar(type, columns.getColumnTypeName(index), rep), true, false, false, ""));
    }
    return new Meta.Signature(described, "", List.of(), Map.of(), Meta.CursorFactory.LIST, Meta.StatementType.SELECT);
  }
}
