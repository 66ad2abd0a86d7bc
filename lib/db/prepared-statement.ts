import pg from 'pg';
import { serialize } from 'pg-protocol';

const { prepareValue } = (pg as unknown as { utils: { prepareValue(value: unknown): unknown } }).utils;
const EXECUTE = Buffer.concat([serialize.execute(), serialize.sync()]);

interface Column {
  name: string;
  parse(text: string): unknown;
}

type Row = Record<string, unknown>;

/**
 * A statement that one connection runs again and again. `pg` would ask for its columns each time, and send it
 * in five writes; this learns them once, and sends one buffer.
 */
export class PreparedStatement {
  columns: Column[] | undefined;

  constructor(
    readonly client: pg.ClientBase,
    private readonly text: string,
    /** Empty where the session may change between two statements. It is then parsed each time. */
    private readonly name: string,
  ) {}

  run(values?: unknown[]): Promise<Row[]> {
    const { name, text } = this;
    const bind = serialize.bind({ statement: name, values, valueMapper: prepareValue });
    // A first run that failed may have left the name taken.
    const messages =
      name && this.columns
        ? [bind, EXECUTE]
        : [
            serialize.close({ type: 'S', name }),
            serialize.parse({ name, text }),
            bind,
            serialize.describe({ type: 'P' }),
            EXECUTE,
          ];
    return new Promise((resolve, reject) => {
      this.client.query(new Execution(this, Buffer.concat(messages), resolve, reject));
    });
  }
}

/** What `pg` calls as the answer comes in. */
class Execution implements pg.Submittable {
  private readonly rows: Row[] = [];

  constructor(
    private readonly statement: PreparedStatement,
    private readonly request: Buffer,
    private readonly resolve: (rows: Row[]) => void,
    readonly handleError: (error: Error) => void,
  ) {}

  submit({ stream }: pg.Connection): void {
    stream.write(this.request);
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    const { statement } = this;
    statement.columns = fields.map(({ name, dataTypeID }) => ({
      name,
      parse: statement.client.getTypeParser(dataTypeID),
    }));
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    const row: Row = {};
    let index = 0;
    for (const { name, parse } of this.statement.columns ?? []) {
      const text = fields[index++] ?? null;
      row[name] = text === null ? null : parse(text);
    }
    this.rows.push(row);
  }

  handleCommandComplete(): void {}

  /** Only now has it committed. */
  handleReadyForQuery(): void {
    this.resolve(this.rows);
  }
}
