import type { ReactNode } from 'react';
import type { ApiList } from '@/lib/client/hooks';
import { Loaded, LoadMore } from './states';
import { Table, type TableProps } from './table';

interface Props<Row> extends Omit<TableProps<Row>, 'rows'> {
  list: ApiList<Row>;
  /** What to show when the list is empty. */
  children: ReactNode;
}

/** A list from `useApiList` in each of its states: loading, failed, empty, and with more to load. */
export function ListTable<Row>({ list, children, ...table }: Props<Row>) {
  return (
    <>
      <Loaded query={list}>{(rows) => (rows.length ? <Table {...table} rows={rows} /> : children)}</Loaded>
      <LoadMore list={list} />
    </>
  );
}
