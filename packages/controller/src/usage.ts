/** What the health log counts, for one namespace or for a whole subsystem. */
export class Usage {
  readCommands = 0;
  writeCommands = 0;
  bytesRead = 0;
  bytesWritten = 0;
  mediaErrors = 0;

  add(other: Usage): this {
    this.readCommands += other.readCommands;
    this.writeCommands += other.writeCommands;
    this.bytesRead += other.bytesRead;
    this.bytesWritten += other.bytesWritten;
    this.mediaErrors += other.mediaErrors;
    return this;
  }
}
