(define range (lambda (n) (if (= n 0) nil (cons n (range (- n 1))))))
(define map (lambda (f list) (if list (cons (f (car list)) (map f (cdr list))) nil)))
(define sum (lambda (list) (if list (+ (car list) (sum (cdr list))) 0)))

(define sessions (make-vector open-sessions))
(define totals (make-weak-table open-sessions))

; Opens a session in a slot, and returns the total of the one that was there.
(define replace
  (lambda (slot session)
    (weak-set! totals session (sum session))
    ((lambda (old)
       (vector-set! sessions slot session)
       (if old (weak-ref totals old) 0))
     (vector-ref sessions slot))))

(define handle
  (lambda (request)
    (replace (remainder request open-sessions)
             (map (lambda (n) (* n request)) (range session-size)))))
