CREATE TABLE invoices (
    id INT AUTO_INCREMENT PRIMARY KEY,
    order_id VARCHAR(16),
    reference CHAR(36),
    token CHAR(36),
    issued_at DATETIME(3),
    issued_ms BIGINT,
    created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE invoice_lines (
    id INT AUTO_INCREMENT PRIMARY KEY,
    invoice_id INT,
    item VARCHAR(16),
    FOREIGN KEY (invoice_id) REFERENCES invoices (id)
);

-- As in many real schemas, nothing declares that `line` refers to invoice_lines.id.
CREATE TABLE line_notes (line INT PRIMARY KEY, note VARCHAR(16));
