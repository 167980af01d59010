-- # on duplicate key
insert into w (m) select x from a on duplicate key update n = values(m) + y
--> w: m=a.x; n=a.x a.y

-- # replace
replace into w select * from c
--> w: m=c.k; n=c.z

-- # joined update
update a join t on t.id = a.id set t.m = x
--> t: m=a.x

-- # joined delete
delete t from t join a using (id)
--> t: a

-- # atomic rename
create table e select x from a; rename table w to f, e to w; drop table f
--> w: x=a.x

-- # view with a definer
create algorithm = merge definer = `e`@`f` sql security invoker view r as select x from a
--> r: x=a.x

-- # procedure between delimiters
delimiter //
create procedure e(f int) begin declare g int; insert into w select h, f from u; end //
delimiter ;
insert into t (m) select x from a
--> w: m=u.h
--> t: m=a.x

-- # a function, and a handler in a procedure
delimiter //
create function e(f int) returns int deterministic return (select max(z) + f from c)//
create procedure g() begin declare exit handler for sqlexception begin insert into t (m) select p from b; end;
insert into w (m) select e(x) from a; end//
--> w: m=a.x c.z
--> t: m=b.p

-- # a trigger that sets a column
create trigger e before insert on a for each row set new.x = 1, new.y = (select max(z) from c)
--> a: y=c.z

-- # a variable carries a value from one row to the next, and to a later statement
create table r select @before as e, case when id > 0 then @before := x else 0 end as f from a;
select @top := max(p) from b; insert low_priority ignore into w (m) values (@top)
--> r: e=a.x; f=a.x ~a.id
--> w: m=b.p

-- # every spelling of a view's definer
create definer=root@localhost view r as select x from a; create definer=current_user() view q as select p from b
--> r: x=a.x
--> q: p=b.p

-- # the locks of a dump
LOCK TABLES `t` WRITE; /*!40000 ALTER TABLE `t` DISABLE KEYS */; UNLOCK TABLES; CHECKSUM TABLE t
--> nothing

-- # a script that sources another
source load.sql
--> gap dynamic_sql -

-- # a handler, a labelled loop and a cursor
DELIMITER //
CREATE DEFINER=`root`@`%` PROCEDURE p() READS SQL DATA BEGIN DECLARE done, v INT DEFAULT 0; DECLARE cur CURSOR FOR SELECT p FROM b;
DECLARE CONTINUE HANDLER FOR NOT FOUND SET done = 1; OPEN cur; l: LOOP FETCH cur INTO v; IF done THEN LEAVE l; END IF; INSERT INTO w SET m = v; END LOOP l; END//
--> w: m=b.p

-- # a statement prepared from a variable
SET @q = CONCAT('INSERT INTO w (m) ', 'SELECT x FROM a'); PREPARE st FROM @q; EXECUTE st; DEALLOCATE PREPARE st;
--> w: m=a.x

-- # values passed to a prepared statement
SELECT MAX(z) INTO @v FROM c; PREPARE st FROM 'INSERT INTO w (m) VALUES (?)'; EXECUTE st USING @v;
--> gap dynamic_sql -

-- # a load that looks a value up
LOAD DATA INFILE '/d/f.csv' INTO TABLE w (@k) SET m = (SELECT z FROM c WHERE k = @k);
--> w: c; /d/f.csv
--> gap unknown_schema w

-- # a variable that is declared inside a loop
CREATE PROCEDURE p() BEGIN WHILE 1 DO BEGIN DECLARE e INT; SELECT z INTO e FROM c; INSERT INTO w (m) SELECT e FROM u; END; END WHILE; END
--> w: m=c.z; u

-- # a summary that is rebuilt and swapped in
CREATE TABLE w_new LIKE w; INSERT INTO w_new SELECT x, SUM(y) FROM a GROUP BY x; RENAME TABLE w TO w_old, w_new TO w; DROP TABLE w_old;
--> w: m=a.x; n=a.y

-- # a counter that is set by a prepared statement
SET @top = (SELECT MAX(id) FROM a); SET @q = CONCAT('ALTER TABLE t AUTO_INCREMENT = ', @top); PREPARE s FROM @q; EXECUTE s;
--> nothing

-- # a user's function with an ordinary name
UPDATE t JOIN a USING (id) SET t.m = concept_name(a.x);
--> t: m=a.x
--> gap unknown_routine t

-- # functions that are built in
INSERT INTO w SELECT FIND_IN_SET(x, '1,2') + INET_ATON(x), JSON_UNQUOTE(YEARWEEK(y)) + LAST_INSERT_ID() FROM a;
--> w: m=a.x; n=a.y

-- # an upsert with a row alias
INSERT INTO t (id, m) SELECT * FROM (SELECT id, x FROM a) AS s ON DUPLICATE KEY UPDATE n = s.x;
--> t: id=a.id; m=a.x; n=a.x

-- # a trigger that looks a value up
CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.m = (SELECT z FROM c WHERE k = NEW.id);
--> t: m=c.z

-- # a column is not the user's variable of its name
SELECT z INTO @e FROM c; INSERT INTO t (m, n) SELECT e, @e FROM u
--> t: m=u.e; n=c.z

-- # a declared variable wins over a column
CREATE PROCEDURE e() BEGIN DECLARE x INT; SELECT z INTO x FROM c; INSERT INTO t (m, n) SELECT x, a.x FROM a; END
--> t: m=c.z; n=a.x

-- # an event is given another statement
ALTER EVENT e ENABLE; ALTER EVENT e DO INSERT INTO w (m) SELECT x FROM a
--> w: m=a.x

-- # only a federated table keeps its rows elsewhere
CREATE TABLE e (f INT) ENGINE=FEDERATED CONNECTION='crm/orders'; CREATE TABLE g (f INT) ENGINE=InnoDB COMMENT='mysql'
--> gap unsupported_sql e

-- # a merge table
CREATE TABLE u (id INT) ENGINE=MERGE UNION=(a, b);
--> gap unsupported_sql u

-- # DO evaluates expressions
DO RELEASE_LOCK('e'), SLEEP(1); DO @v := (SELECT MAX(z) FROM c); INSERT INTO w (m) VALUES (@v)
--> w: m=c.z

-- # tee writes results to a file
tee /e/a.txt
SELECT x FROM a;
notee
SELECT y FROM a;
--> /e/a.txt: x=a.x

-- # a cursor with a handler between delimiters
DELIMITER $$
DROP PROCEDURE IF EXISTS ld$$
CREATE DEFINER=`root`@`%` PROCEDURE ld()
BEGIN
  DECLARE done INT DEFAULT 0; DECLARE vx, vy INT;
  DECLARE cur CURSOR FOR SELECT x, y FROM a;
  DECLARE CONTINUE HANDLER FOR NOT FOUND SET done = 1;
  OPEN cur;
  rd: LOOP FETCH cur INTO vx, vy; IF done THEN LEAVE rd; END IF; INSERT INTO w SET m = vy, n = vx; END LOOP rd;
  CLOSE cur;
END$$
DELIMITER ;
--> w: m=a.y; n=a.x

-- # a dumped trigger
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`app`@`%`*/ /*!50003 TRIGGER tr AFTER INSERT ON a FOR EACH ROW BEGIN
INSERT INTO w (m) VALUES (NEW.x) ON DUPLICATE KEY UPDATE n = n + NEW.y; END */;;
DELIMITER ;
--> w: m=a.x; n=a.y

-- # a stored function in an update
DELIMITER //
CREATE FUNCTION hi() RETURNS INT READS SQL DATA BEGIN DECLARE v INT; SELECT MAX(z) INTO v FROM c; RETURN IFNULL(v, 0); END //
DELIMITER ;
UPDATE w SET m = hi();
--> w: m=c.z

-- # a prepared statement is built from a variable
SET @db = 'o'; SET @q = CONCAT('INSERT INTO w (m) SELECT r FROM ', @db, '.a');
PREPARE st FROM @q; EXECUTE st; DEALLOCATE PREPARE st;
--> w: m=o.a.r
