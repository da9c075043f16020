import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Runs a JSON array of statements through a JDBC driver, and gives their rows. Times are shown in GMT, as Phoenix does. */
class PhoenixJudge extends JsonHandler {
  final String url;

  PhoenixJudge(String url) {
    this.url = url;
  }

  @Override
  Object answer(JsonNode script) throws Exception {
    List<List<String>> answer = new ArrayList<>();
    try (Connection connection = DriverManager.getConnection(url); Statement statement = connection.createStatement()) {
      for (JsonNode sql : script) {
        for (ResultSet rows = statement.execute(sql.asText()) ? statement.getResultSet() : null; rows != null && rows.next(); ) {
          List<String> row = new ArrayList<>();
          for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
            row.add(rows.getObject(column) == null ? null : text(rows.getObject(column)));
          }
          answer.add(row);
        }
      }
      connection.commit();
    }
    return answer;
  }

  static String text(Object value) {
    if (value instanceof java.util.Date time) {
      Instant instant = time instanceof Timestamp exact ? exact.toInstant() : Instant.ofEpochMilli(time.getTime());
      return instant.atOffset(ZoneOffset.UTC).toLocalDateTime().toString().replace('T', ' ');
    }
    if (value instanceof BigDecimal number) {
      return number.toPlainString();
    }
    return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value.toString();
  }
}
