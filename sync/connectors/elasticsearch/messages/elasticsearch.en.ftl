## Problems

elasticsearch-bad-endpoint = this is not a list of HTTP addresses
    .remedy = Write URLs such as `http://es1:9200,http://es2:9200`. In a data source, put `elasticsearch:` before the first
elasticsearch-not-a-cluster = the answer is not that of Elasticsearch or OpenSearch
    .remedy = Check the host, the port and the path in `endpoint`
elasticsearch-bad-name = this is not the name of one index or alias
    .remedy = Use letters, digits, `-`, `_` and `.`, and begin with a letter
elasticsearch-unknown-type = the type `{ $kind }` is unknown
    .remedy = Use a field type such as `keyword`, `long` or `date`. For another, such as a vector, add `"json_array": true` and give JSON text
elasticsearch-not-json = this is not JSON: { $reason }
    .explain = An object, a nested field, a range or a shape takes JSON text, with double quotes.
elasticsearch-data-in-json = a run parameter, output or secret would become part of this JSON text
    .remedy = Write the JSON itself, not a string that holds it
elasticsearch-not-a-column = `{ $name }` is not in `column`
    .explain = This key refers to the writer's columns by their `name`.
elasticsearch-repeated-field = the field `{ $name }` is listed twice
    .explain = A document has one value for each name, so one column would be lost.
elasticsearch-column-named-pk = `pk` is declared as a field, but DataX takes any column of that name for the id
    .remedy = For an id, write `"type": "id"`. For both, keep the type and name the column in `primaryKeyInfo`
elasticsearch-needs-id = updates and deletes need an id
    .remedy = Give a column `"type": "id"`, or set `primaryKeyInfo`
elasticsearch-version-needs-index = a `version` column works only with the actions `index` and `delete`
    .explain = The server takes no external version for an update or a create.
elasticsearch-bad-splitter = this is not a regular expression that matches at least one character
    .remedy = Put a backslash before each special sign. In JSON, write the backslash twice
elasticsearch-at-least-once = the documents have no id, so running the job again after a failure would double some of them
    .remedy = Give a column `"type": "id"`, or set `primaryKeyInfo` or `truncate`. To accept the risk, set `"commit": "batch"`
elasticsearch-id-without-separator = the id joins columns with nothing between them, so the rows 1, 23 and 12, 3 would be one document
    .remedy = Use `primaryKeyInfo` with a `fieldDelimiter`. To keep the ids that DataX made, set `"fieldDelimiter": ""`
elasticsearch-date-of-digits = { $text } may be a date or epoch seconds, but the server would read it as epoch milliseconds
    .remedy = Give the column a `format`, such as yyyyMMdd. If the index's own mapping reads it, set `"origin": true`
elasticsearch-bad-id = the id is empty, has a NULL part, or has more than { $max } bytes
    .explain = With a random id instead, the document could never be replaced or deleted.
elasticsearch-partial-routing = only a part of the routing or parent is NULL
    .explain = Such a document would go to a shard where searches do not look for it.
elasticsearch-document-refused = the server refused the document: { $reason }
    .explain = A value does not fit its field's mapping, or the index has a newer version of the document.
elasticsearch-truncates-alias = `{ $index }` is an alias of the index { $other }, which `truncate` would delete
    .remedy = Name the index itself in `index`, and the alias in `alias`
elasticsearch-template-misses = the template `{ $template }` matches the index, but not the new index that `truncate` fills
    .remedy = Add the pattern `{ $pattern }` to the template, or set `"commit": "batch"` to delete the old documents first
elasticsearch-new-index-lost = the new index { $name } was deleted during the load
    .remedy = Run the job again
elasticsearch-index-changed = something else wrote to { $index } during the load, and replacing it would discard that
    .remedy = Run the job again when nothing else writes, or set `"commit": "batch"` to delete the old documents first
elasticsearch-not-acknowledged = not all nodes confirmed the change of aliases in time
    .remedy = Look at where the alias points. Running the job again is safe if it has `truncate` or ids
elasticsearch-not-shown-yet = the documents are stored, but some searches may not show them yet: { $error }
    .explain = The index could not be refreshed, or is still hidden from patterns. Its name and its aliases work.
elasticsearch-column-count = the reader gives { $given } columns, and `column` lists { $wanted }
    .remedy = Columns pair up by position, so list the same number on both sides
elasticsearch-not-an-object = must be a JSON object, in braces
    .explain = This key holds further keys, as an object or as JSON text.

## Text

elasticsearch-in-column = column { $column }
