-- The reference worker's tables.

CREATE TABLE orders (
    id VARCHAR(191) NOT NULL PRIMARY KEY,
    amount DECIMAL(22, 2) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- One row, which always agrees with `orders`.
CREATE TABLE totals (
    id INT NOT NULL PRIMARY KEY,
    order_count BIGINT NOT NULL,
    total DECIMAL(40, 2) NOT NULL
) ENGINE = InnoDB;

INSERT INTO totals VALUES (1, 0, 0);

-- Messages that the worker gave up on. Each is written here before it is deleted.
CREATE TABLE abandoned (
    message_id VARCHAR(128) NOT NULL PRIMARY KEY,
    order_id VARCHAR(191) NOT NULL,
    npcase_id VARCHAR(191) NOT NULL,
    batch_id VARCHAR(191) NOT NULL,
    cause VARCHAR(512) NOT NULL,
    body MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

-- The named batches that the worker has seen. Only an open batch's dead letters are redriven.
CREATE TABLE batches (
    npcase_id VARCHAR(191) NOT NULL,
    batch_id VARCHAR(191) NOT NULL,
    state ENUM('open', 'complete', 'partial') NOT NULL,
    PRIMARY KEY (npcase_id, batch_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
