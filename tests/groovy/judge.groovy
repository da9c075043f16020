// Runs the snippets in snippets.json on the rows in rows.txt, and prints the rows that each keeps as JSON.
// DataX is not at hand, so its record and columns are stand-ins. The language and the JDK are real.
import groovy.json.JsonOutput
import groovy.json.JsonSlurper

class Record {
    List columns
    Column getColumn(int at) { at >= 0 && at < columns.size() ? columns[at] : null }
    void setColumn(int at, Column column) { columns[at] = column }
    void addColumn(Column column) { columns << column }
    int getColumnNumber() { columns.size() }
}

class Column {
    enum Type { LONG, DOUBLE, STRING, BOOL, DATE }
    def rawData
    Type type
    String asString() { rawData?.toString() }
    BigDecimal asBigDecimal() { rawData == null ? null : new BigDecimal(asString()) }
    Long asLong() { asBigDecimal()?.toBigInteger()?.longValueExact() }
    Double asDouble() { asBigDecimal()?.doubleValue() }
    Date asDate() { rawData == null ? null : new Date(asLong()) }
}

class StringColumn extends Column {
    StringColumn(String text) { rawData = text; type = Column.Type.STRING }
}

class LongColumn extends Column {
    LongColumn(number) { rawData = number as BigInteger; type = Column.Type.LONG }
}

class DoubleColumn extends Column {
    DoubleColumn(number) { rawData = number?.toString()?.toBigDecimal()?.toPlainString(); type = Column.Type.DOUBLE }
}

class BoolColumn extends Column {
    BoolColumn(Boolean value) { rawData = value; type = Column.Type.BOOL }
}

class DateColumn extends Column {
    DateColumn(date) { rawData = date instanceof Date ? date.time : date; type = Column.Type.DATE }
    String asString() { asDate()?.format('yyyy-MM-dd HH:mm:ss') }
    Long asLong() { rawData }
}

class Helpers {
    static String md5(String text) { org.apache.commons.codec.digest.DigestUtils.md5Hex(text) }
    static String sha1(String text) { org.apache.commons.codec.digest.DigestUtils.sha1Hex(text) }
}

TimeZone.default = TimeZone.getTimeZone('GMT+8')
Locale.default = Locale.US
def rows = new File('rows.txt').readLines('UTF-8').collect { it.split(/\|/, -1).collect { it == '\\N' ? null : it } }
def loader = new GroovyClassLoader(Record.classLoader)
def results = new JsonSlurper().parse(new File('snippets.json'), 'UTF-8').collect { snippet ->
    def rule = loader.parseClass("""${snippet.imports} import static Helpers.*; import Record
        class Rule { Record evaluate(Record record) { ${snippet.code} } }""".toString()).newInstance()
    rows.findResults { id, s, t, n, m, d, when ->
        def columns = [new LongColumn(id), new StringColumn(s), new StringColumn(t), new LongColumn(n), new LongColumn(m),
                       new DoubleColumn(d), new DateColumn(when ? Date.parse('yyyy-MM-dd HH:mm:ss', when) : null)]
        try {
            def row = rule.evaluate(new Record(columns: columns))?.columns?.collect { it?.rawData == null ? '\\N' : it.asString() }?.join('|')
            // Java would store `?` for half a character. For us, the row is dirty.
            row =~ /\p{Cs}/ ? null : row
        } catch (Exception ignored) {
            null
        }
    }
}
new File('results.json').write(JsonOutput.toJson(results))
