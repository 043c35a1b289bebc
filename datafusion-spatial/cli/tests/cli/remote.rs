//! Spatial files over HTTP and S3, from a server on loopback that counts what it sends.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use datafusion_spatial_sql_tests::{flatgeobuf, shapefile};

use crate::Sandbox;

/// Serves a sandbox's folder, whose subfolders are the buckets.
pub struct Server {
    pub url: String,
    requested: Arc<AtomicUsize>,
}

impl Server {
    pub fn new(shell: &Sandbox) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requested = Arc::new(AtomicUsize::new(0));
        let (folder, count) = (shell.0.path().to_owned(), Arc::clone(&requested));
        std::thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let (folder, count) = (folder.clone(), Arc::clone(&count));
                std::thread::spawn(move || answer(stream, &folder, &count));
            }
        });
        Self { url, requested }
    }

    /// The statements that open a file of the bucket `b` as the table `t`, over HTTP and over S3.
    fn tables(&self, format: &str, name: &str) -> [String; 2] {
        let create = format!("CREATE EXTERNAL TABLE t STORED AS {format} LOCATION");
        let url = &self.url;
        [
            format!("{create} '{url}/b/{name}'"),
            format!(
                "{create} 's3://b/{name}' OPTIONS (
                   'aws.endpoint' '{url}', 'aws.allow_http' 'true', 'aws.region' 'moon-1',
                   'aws.access_key_id' 'key', 'aws.secret_access_key' 'secret')"
            ),
        ]
    }
}

fn answer(mut stream: TcpStream, folder: &Path, requested: &AtomicUsize) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some([method, path, ..]) = head
        .first()
        .and_then(|line| <[_; 3]>::try_from(line.split(' ').collect::<Vec<_>>()).ok())
    else {
        return;
    };
    let content = std::fs::read(folder.join(&path[1..]));
    let range = head
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    let (status, body) = match (&content, range) {
        (Err(_), _) => ("404 Not Found".to_owned(), &[][..]),
        (Ok(all), None) => ("200 OK".to_owned(), &all[..]),
        (Ok(all), Some((first, last))) => {
            let size = all.len();
            let status =
                format!("206 Partial Content\r\nContent-Range: bytes {first}-{last}/{size}");
            (status, &all[first.parse().unwrap()..=last.parse().unwrap()])
        }
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nETag: \"1\"\r\n\
         Last-Modified: Wed, 01 Jan 2020 00:00:00 GMT\r\nConnection: close\r\n\r\n",
        body.len()
    );
    let body = if method == "HEAD" { &[] } else { body };
    requested.fetch_add(body.len(), Ordering::SeqCst);
    // A reader hangs up once it has what it needs.
    stream.write_all(&[response.as_bytes(), body].concat()).ok();
}

#[test]
fn each_format_is_read_from_a_store() {
    let mut shell = Sandbox::new().with("b/t.fgb", flatgeobuf(&["POINT(1 2)".into()], &[], true));
    let parts = shapefile::of_points(&[(1.0, 2.0)]);
    shell = shell.with("b/t.zip", shapefile::zipped(&[("t", &parts)]));
    for (extension, bytes) in &parts {
        shell = shell.with(&format!("b/t.{extension}"), bytes);
    }
    let copy = |to| format!("COPY (SELECT 0 AS id, ST_Point(1, 2) AS geometry) TO 'b/t.{to}'");
    shell.csv(&["-c", &copy("geojson"), &copy("geojsonl"), &copy("arrow")]);
    let server = Server::new(&shell);
    for format in ["fgb", "shp", "zip", "geojson", "geojsonl", "arrow"] {
        let direct = format!(
            "CREATE VIEW t AS SELECT * FROM '{}/b/t.{format}'",
            server.url
        );
        for create in server
            .tables(format, &format!("t.{format}"))
            .iter()
            .chain([&direct])
        {
            let out = shell.csv(&["-c", create, "SELECT * FROM t"]);
            assert_eq!(out, "id,geometry\n0,POINT(1 2)\n", "{create}");
        }
    }
    shell.csv(&["-c", &copy("gpkg")]);
    for create in server.tables("GEOPACKAGE", "t.gpkg") {
        let out = shell.csv(&["-c", &create, "SELECT id, geometry FROM t"]);
        assert_eq!(out, "id,geometry\n0,POINT(1 2)\n", "{create}");
    }
}

#[test]
fn a_query_on_one_place_fetches_a_small_share() {
    let grid: Vec<_> = (0..40_000)
        .map(|n| format!("POINT({} {})", n % 200, n / 200))
        .collect();
    let shell = Sandbox::new().with("b/t.fgb", flatgeobuf(&grid, &[], true));
    shell.csv(&[
        "-c",
        "COPY (SELECT id, geometry FROM 'b/t.fgb' ORDER BY id) TO 'b/t.parquet'
         OPTIONS (max_row_group_size 1000, compression uncompressed)",
    ]);
    let server = Server::new(&shell);
    for format in ["fgb", "parquet"] {
        let name = format!("t.{format}");
        let size = shell
            .0
            .path()
            .join("b")
            .join(&name)
            .metadata()
            .unwrap()
            .len() as usize;
        for create in server.tables(format, &name) {
            let [pruned, whole] = [true, false].map(|enabled| {
                let out = shell.csv(&[
                    "-c",
                    // The guess at the size of a footer is meant for larger files.
                    "SET datafusion.execution.parquet.metadata_size_hint = 1024",
                    &format!("SET spatial.enable_pruning = {enabled}"),
                    &create,
                    "SELECT sum(id) AS total FROM t
                     WHERE ST_Intersects(geometry, ST_MakeEnvelope(10, 20, 11, 21))",
                ]);
                assert_eq!(out, "total\n16442\n", "{create}");
                server.requested.swap(0, Ordering::SeqCst)
            });
            assert!(pruned < size / 10, "{create}: {pruned} of {size} bytes");
            assert!(whole > size / 3, "{create}: {whole} of {size} bytes");
        }
    }
}
