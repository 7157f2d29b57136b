// Takes orders from SQS, charges each one and records it in MySQL, once however often it comes.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-sql-driver/mysql"
)

const (
	maxRetries = 4

	duplicateKey    = 1062
	lockWaitTimeout = 1205
	deadlock        = 1213
)

var (
	queueURL = aws.String(os.Getenv("QUEUE_URL"))
	payments = &http.Client{Timeout: 5 * time.Second}

	errRejected = errors.New("rejected") // Trying again will not help.
)

type order struct {
	ID         string `json:"id"`
	Amount     int    `json:"amount"`
	RetryCount int    `json:"retry_count,omitempty"`
}

type worker struct {
	sqs *sqs.Client
	db  *sql.DB
}

func charge(o order) error {
	body, _ := json.Marshal(map[string]any{"order": o.ID, "amount": o.Amount})
	request, err := http.NewRequest("POST", os.Getenv("PAYMENT_URL")+"/charges", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", o.ID)
	reply, err := payments.Do(request)
	if err != nil {
		return err
	}
	reply.Body.Close()
	switch {
	case reply.StatusCode >= 500 || reply.StatusCode == http.StatusTooManyRequests:
		return errors.New(reply.Status)
	case reply.StatusCode >= 400:
		return fmt.Errorf("%w: %s", errRejected, reply.Status)
	}
	return nil
}

func (w worker) transaction(o order) error {
	tx, err := w.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.Exec("INSERT INTO orders (id, amount) VALUES (?, ?)", o.ID, o.Amount); err != nil {
		return err
	}
	if _, err := tx.Exec("UPDATE totals SET amount = amount + ? WHERE id = 1", o.Amount); err != nil {
		return err
	}
	return tx.Commit()
}

// A conflict repeats the whole transaction. The last wait is a cool-off before giving up.
func (w worker) record(o order) (err error) {
	for attempt := 0; attempt < 3; attempt++ {
		err = w.transaction(o)
		var refusal *mysql.MySQLError
		if !errors.As(err, &refusal) {
			return err
		}
		switch refusal.Number {
		case duplicateKey:
			return nil // An earlier delivery recorded it.
		case deadlock, lockWaitTimeout:
			time.Sleep(100 * time.Millisecond << attempt)
		default:
			return err
		}
	}
	return err
}

func (w worker) remove(ctx context.Context, m types.Message) error {
	_, err := w.sqs.DeleteMessage(ctx, &sqs.DeleteMessageInput{
		QueueUrl: queueURL, ReceiptHandle: m.ReceiptHandle})
	return err
}

// Deletes the message only once its successor is safe in a queue.
func (w worker) replace(ctx context.Context, m types.Message, next *sqs.SendMessageInput) error {
	if _, err := w.sqs.SendMessage(ctx, next); err != nil {
		return err
	}
	return w.remove(ctx, m)
}

func (w worker) deadLetter(ctx context.Context, m types.Message, cause error) error {
	log.Printf("giving up on %s: %v", *m.Body, cause)
	return w.replace(ctx, m, &sqs.SendMessageInput{
		QueueUrl: aws.String(os.Getenv("DLQ_URL")), MessageBody: m.Body})
}

func (w worker) requeue(ctx context.Context, m types.Message, o order) error {
	delay := int32(120) << o.RetryCount
	if delay > 900 {
		delay = 900
	}
	o.RetryCount++
	body, _ := json.Marshal(o)
	return w.replace(ctx, m, &sqs.SendMessageInput{
		QueueUrl: queueURL, MessageBody: aws.String(string(body)), DelaySeconds: delay})
}

func (w worker) coolDown(ctx context.Context, m types.Message, cause error) error {
	log.Print("database trouble: ", cause)
	// After a failover the pool's connections lead to a read-only server: close them.
	w.db.SetMaxIdleConns(0)
	w.db.SetMaxIdleConns(2)
	_, err := w.sqs.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: queueURL, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: 120})
	return err
}

func (w worker) handle(ctx context.Context, m types.Message) error {
	var o order
	if json.Unmarshal([]byte(*m.Body), &o) != nil || o.ID == "" || o.RetryCount < 0 {
		return w.deadLetter(ctx, m, errors.New("not an order"))
	}
	if err := charge(o); err != nil {
		if errors.Is(err, errRejected) || o.RetryCount >= maxRetries {
			return w.deadLetter(ctx, m, err)
		}
		return w.requeue(ctx, m, o)
	}
	if err := w.record(o); err != nil {
		return w.coolDown(ctx, m, err)
	}
	return w.remove(ctx, m)
}

func (w worker) poll(stopping context.Context) error {
	reply, err := w.sqs.ReceiveMessage(stopping, &sqs.ReceiveMessageInput{
		QueueUrl: queueURL, MaxNumberOfMessages: 1, WaitTimeSeconds: 20})
	if err != nil || len(reply.Messages) == 0 {
		return err
	}
	return w.handle(context.Background(), reply.Messages[0]) // Work in hand outlives SIGTERM.
}

func newSQS(ctx context.Context) *sqs.Client {
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(30*time.Second)))
	if err != nil {
		log.Fatal(err)
	}
	return sqs.NewFromConfig(settings, func(options *sqs.Options) {
		// Older releases of the SDK do not read this variable by themselves.
		if url := os.Getenv("AWS_ENDPOINT_URL"); url != "" {
			options.EndpointResolver = sqs.EndpointResolverFromURL(url)
		}
	})
}

func newDB() *sql.DB {
	settings := mysql.NewConfig()
	settings.Net = "tcp"
	settings.Addr = net.JoinHostPort(os.Getenv("MYSQL_HOST"), os.Getenv("MYSQL_TCP_PORT"))
	settings.User = os.Getenv("MYSQL_USER")
	settings.Passwd = os.Getenv("MYSQL_PWD")
	settings.DBName = os.Getenv("MYSQL_DATABASE")
	settings.Timeout = 10 * time.Second
	settings.ReadTimeout = time.Minute // Longer than the server's 50 s lock wait.
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		log.Fatal(err)
	}
	return sql.OpenDB(connector)
}

func main() {
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	w := worker{newSQS(stopping), newDB()}
	for stopping.Err() == nil {
		if err := w.poll(stopping); err != nil && stopping.Err() == nil {
			log.Print("SQS trouble: ", err)
			time.Sleep(time.Second)
		}
	}
}
