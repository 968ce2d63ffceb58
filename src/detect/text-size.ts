/** How long one field's text is, by the measures that rules compare with a reply's usage and its last event. */
export class TextSize {
  /** In UTF-8. */
  bytes = 0;
  isNewlines = true;
  /** From the first character that is not whitespace to the last. */
  private trimmed = 0;
  private trailing = 0;

  add(text: string): void {
    this.bytes += Buffer.byteLength(text);
    this.isNewlines &&= !/[^\r\n]/.test(text);
    const rest = this.trimmed === 0 ? text.trimStart() : text;
    const visible = rest.trimEnd().length;
    if (visible > 0) {
      this.trimmed += this.trailing + visible;
      this.trailing = 0;
    }
    this.trailing += rest.length - visible;
  }

  /** Servers trim a text in one place and not in another, which harms nobody. */
  equals(text: string): boolean {
    return text.trim().length === this.trimmed;
  }
}
