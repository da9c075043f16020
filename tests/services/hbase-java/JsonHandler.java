import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import java.io.IOException;

/** Answers JSON with JSON, or with the status 500 and an exception. */
abstract class JsonHandler implements HttpHandler {
  static final ObjectMapper JSON = new ObjectMapper();

  abstract Object answer(JsonNode question) throws Exception;

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    int status = 200;
    Object answer;
    try {
      answer = answer(JSON.readTree(exchange.getRequestBody()));
    } catch (Exception | LinkageError failure) {
      failure.printStackTrace();
      status = 500;
      answer = failure.toString();
    }
    exchange.sendResponseHeaders(status, 0);
    JSON.writeValue(exchange.getResponseBody(), answer);
    exchange.close();
  }
}
