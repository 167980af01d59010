-- # procedure
create or replace procedure e (f in number) is g number; cursor h is select x from a; begin for i in h loop insert into w values (i.x, sysdate); end loop; other(f); end e;
/
insert into t (m) select p from b
--> w: m=a.x
--> t: m=b.p
--> gap unknown_routine -

-- # outer join marks and sequences
insert into w select e.nextval, p from a, b where a.id = b.id (+) and rownum < 9
--> w: n=b.p; a

-- # dual
insert into w select 1, (select max(x) from a) from dual
--> w: n=a.x

-- # built-in procedures and a collection's methods are no unknown routines
declare e numbers; begin e.extend; dbms_output.put_line('f'); raise_application_error(-20001, 'g'); end;
--> nothing

-- # EXEC of a packaged procedure
exec e.f(1)
--> gap unknown_routine -

-- # a pipelined function
insert into w (m, n) select g, h from table(e.f(1))
--> gap unsupported_sql w
