import { Table } from './database.ts';

/** The folders of the clean checkouts on this host. */
export class CheckoutFolders extends Table {
  all(): string[] {
    return this.db.all<{ folder: string }>('SELECT folder FROM checkouts').map(({ folder }) => folder);
  }

  add(folder: string): void {
    this.db.run('INSERT OR IGNORE INTO checkouts VALUES (?)', folder);
  }

  remove(folder: string): void {
    this.db.run('DELETE FROM checkouts WHERE folder = ?', folder);
  }
}
