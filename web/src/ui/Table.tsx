import type { ReactNode } from "react";

interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** A `figure` column is right-aligned. A `tight` column is only as wide as its content. */
  kind?: "figure" | "tight";
}

interface Props<Row> {
  rows: Row[];
  columns: (Column<Row> | false)[];
  id: (row: Row, index: number) => string;
}

export function Table<Row>({ rows, columns, id }: Props<Row>) {
  const shown = columns.filter((column) => column !== false);
  return (
    <div className="box table">
      <table>
        <thead>
          <tr>
            {shown.map(({ title, kind }) => (
              <th key={title} scope="col" className={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={id(row, index)}>
              {shown.map(({ title, kind, cell }) => (
                <td key={title} className={kind} data-title={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
